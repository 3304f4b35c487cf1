package mco

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/test/standin/sim"
)

func matches(selector *metav1.LabelSelector, set map[string]string) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	// To the MCO an empty selector matches nothing.
	return err == nil && !parsed.Empty() && parsed.Matches(labels.Set(set))
}

// render returns the MachineConfig that a pool's nodes should have, and the pool's reference to it.
func render(pool *mcfgv1.MachineConfigPool, all []mcfgv1.MachineConfig) (*mcfgv1.MachineConfig, mcfgv1.MachineConfigPoolStatusConfiguration, error) {
	var target mcfgv1.MachineConfigPoolStatusConfiguration
	if !matches(pool.Spec.MachineConfigSelector, map[string]string{RoleLabel: Worker}) && pool.Name != Master {
		return nil, target, errors.New("a custom pool must inherit the worker role's MachineConfigs")
	}
	sources := slices.DeleteFunc(slices.Clone(all), func(config mcfgv1.MachineConfig) bool {
		return !matches(pool.Spec.MachineConfigSelector, config.Labels)
	})
	spec, err := merge(sources)
	if err != nil {
		return nil, target, err
	}
	target.Name = fmt.Sprintf("rendered-%s-%.16x", pool.Name, sha256.Sum256(encode(spec)))
	release := "4.18.0"
	for _, source := range sources {
		release = cmp.Or(source.Annotations[Release], release)
		target.Source = append(target.Source, corev1.ObjectReference{Kind: "MachineConfig", APIVersion: mcfgv1.GroupVersion.String(), Name: source.Name})
	}
	return &mcfgv1.MachineConfig{Spec: spec, ObjectMeta: metav1.ObjectMeta{
		Name:            target.Name,
		Annotations:     map[string]string{"machineconfiguration.openshift.io/generated-by-controller-version": "stand-in", Release: release},
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(pool, mcfgv1.GroupVersion.WithKind("MachineConfigPool"))},
	}}, target, nil
}

func (m *MCO) renderPools(ctx context.Context) error {
	m.rendering.Lock()
	defer m.rendering.Unlock()
	if m.rendersHeld {
		return nil
	}
	var pools mcfgv1.MachineConfigPoolList
	var configs mcfgv1.MachineConfigList
	err := errors.Join(m.world.Cache.List(ctx, &pools), m.world.Cache.List(ctx, &configs))
	for i := range pools.Items {
		err = errors.Join(err, client.IgnoreNotFound(m.renderPool(ctx, &pools.Items[i], configs.Items)))
	}
	// A render can outrun the news of its pool's deletion.
	for i := range configs.Items {
		owner := metav1.GetControllerOf(&configs.Items[i])
		if owner != nil && !slices.ContainsFunc(pools.Items, func(pool mcfgv1.MachineConfigPool) bool { return pool.UID == owner.UID }) {
			err = errors.Join(err, m.collectRendered(ctx, owner.UID))
		}
	}
	m.scheduleRound()
	return err
}

func (m *MCO) renderPool(ctx context.Context, pool *mcfgv1.MachineConfigPool, configs []mcfgv1.MachineConfig) error {
	rendered, target, err := render(pool, configs)
	m.mu.Lock()
	delete(m.renderErrors, pool.Name)
	if err != nil {
		m.renderErrors[pool.Name] = fmt.Sprintf("Failed to render configuration for pool %s: %v", pool.Name, err)
	}
	m.mu.Unlock()
	if err != nil {
		m.world.Violate(ConfigRejected, "%s: %v", pool.Name, err)
		return nil
	}
	if !slices.ContainsFunc(configs, func(config mcfgv1.MachineConfig) bool { return config.Name == rendered.Name }) {
		if err := m.world.Client.Create(ctx, rendered); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
		for _, d := range m.daemonsUsing(rendered.Name) {
			d.poke()
		}
	}
	if equality.Semantic.DeepEqual(pool.Spec.Configuration, target) {
		return nil
	}
	updated := pool.DeepCopy()
	updated.Spec.Configuration = target
	return m.world.Client.Update(ctx, updated)
}

// collectRendered plays the garbage collector after a pool's deletion. Nodes
// that still use one of its rendered MachineConfigs degrade.
func (m *MCO) collectRendered(ctx context.Context, pool types.UID) error {
	var configs mcfgv1.MachineConfigList
	if err := sim.Persist(ctx, func() error { return m.world.Client.List(ctx, &configs) }); err != nil {
		return err
	}
	for i := range configs.Items {
		config := &configs.Items[i]
		if owner := metav1.GetControllerOf(config); owner == nil || owner.UID != pool {
			continue
		}
		users := m.daemonsUsing(config.Name)
		if err := sim.Persist(ctx, func() error { return client.IgnoreNotFound(m.world.Client.Delete(ctx, config)) }); err != nil {
			return err
		}
		for _, d := range users {
			m.world.Violate(PoolDeletedEarly, "%s still needs %s", d.node, config.Name)
			d.poke()
		}
	}
	return nil
}

func (m *MCO) daemonsUsing(config string) []*daemon {
	m.mu.Lock()
	defer m.mu.Unlock()
	var users []*daemon
	for _, d := range m.daemons {
		if d.current == config || d.desired == config {
			users = append(users, d)
		}
	}
	return users
}
