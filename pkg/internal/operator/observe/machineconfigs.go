package observe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/machineconfig"
	"github.com/ccruntime/ccruntime/pkg/internal/rollout/fleet"
)

// releaseAnnotation names the OpenShift release that a rendered MachineConfig is for.
const releaseAnnotation = "machineconfiguration.openshift.io/release-image-version"

// configMemo keeps, by name, what the last snapshot read of each MachineConfig.
type configMemo map[string]readConfig

// readConfig has the whole of one of ours, or the Content of another.
type readConfig struct {
	resourceVersion string
	whole           *mcfgv1.MachineConfig
	content         machineconfig.Content
	// unreadable says why the Content lacks the files and units.
	unreadable error
}

// MachineConfigMetadata is the form in which MachineConfigs are cached.
func MachineConfigMetadata() *metav1.PartialObjectMetadata {
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(mcfgv1.GroupVersion.WithKind("MachineConfig"))
	return object
}

func (o *Observer) readMachineConfigs(ctx context.Context, cluster *fleet.Cluster) error {
	var pools mcfgv1.MachineConfigPoolList
	var configs metav1.PartialObjectMetadataList
	configs.SetGroupVersionKind(mcfgv1.GroupVersion.WithKind("MachineConfigList"))
	if err := errors.Join(o.list(ctx, &pools), o.list(ctx, &configs)); err != nil {
		return err
	}
	cluster.Pools, cluster.Rendered = byName(pools.Items), map[string]machineconfig.Content{}

	// A rendered one may be named before the cache has it, and is then read all the same.
	wanted := map[string]string{}
	for i := range cluster.Pools {
		wanted[cluster.Pools[i].Spec.Configuration.Name] = ""
	}
	for _, node := range cluster.Nodes {
		wanted[node.MCO.Current], wanted[node.MCO.Desired] = "", ""
	}
	delete(wanted, "")
	hasOurs := slices.ContainsFunc(configs.Items, func(config metav1.PartialObjectMetadata) bool { return mayBeOurs(config.Name) })
	var later []string
	for _, config := range byName(configs.Items) {
		isLater := hasOurs && config.Labels[names.RoleLabel] == names.Worker && config.Name > names.MachineConfig(names.Worker)
		if _, inUse := wanted[config.Name]; inUse || isLater || mayBeOurs(config.Name) {
			wanted[config.Name] = config.ResourceVersion
		}
		if isLater {
			later = append(later, config.Name)
		}
		if strings.HasPrefix(machineconfig.GeneratedFor(&config), names.Pool("")) {
			cluster.GeneratedConfigs = append(cluster.GeneratedConfigs, mcfgv1.MachineConfig{ObjectMeta: config.ObjectMeta})
		}
	}

	memo := configMemo{}
	for name, version := range wanted {
		config, err := o.readConfig(ctx, name, version)
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return fmt.Errorf("reading MachineConfig %s: %w", name, err)
		}
		memo[name] = config
		switch {
		case config.whole != nil:
			cluster.MachineConfigs = append(cluster.MachineConfigs, *config.whole)
		case slices.Contains(later, name):
			// If someone else's MachineConfig is broken, the MCO says so.
		case config.unreadable != nil:
			return fmt.Errorf("reading MachineConfig %s: %w", name, config.unreadable)
		default:
			cluster.Rendered[name] = config.content
		}
	}
	for _, name := range later {
		cluster.LaterWorkerConfigs = append(cluster.LaterWorkerConfigs, memo[name].content)
	}
	o.configs, cluster.MachineConfigs = memo, byName(cluster.MachineConfigs)
	return nil
}

func mayBeOurs(name string) bool {
	return name == names.MachineConfig(names.Worker) || strings.HasPrefix(name, names.MachineConfig(""))
}

func (o *Observer) readConfig(ctx context.Context, name, version string) (readConfig, error) {
	if known, ok := o.configs[name]; ok && known.resourceVersion == version {
		return known, nil
	}
	config := &mcfgv1.MachineConfig{}
	if err := o.Live.Get(ctx, client.ObjectKey{Name: name}, config); err != nil {
		return readConfig{}, err
	}
	if mayBeOurs(name) {
		return readConfig{resourceVersion: config.ResourceVersion, whole: config}, nil
	}
	content, unreadable := machineconfig.Summarise(config.Spec)
	content.Release = config.Annotations[releaseAnnotation]
	return readConfig{resourceVersion: config.ResourceVersion, content: content, unreadable: unreadable}, nil
}
