package sequence

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/memory"
)

// log tells a scene's story. Each move has a line. Indented below it are the
// reboots and restarts that it caused, the manager's writes, and each new status.
// Writes are sorted and told once, so the log does not depend on how they are spread over passes.
type log struct {
	world *memory.Cluster
	lines []string

	// title and writes belong to the move that is under way. writes holds the details of each verb and object.
	title  string
	writes map[string][]string
	// toldDisruptions and toldStatus are what the lines already say.
	toldDisruptions int
	toldStatus      map[string]string
}

func newLog(world *memory.Cluster) *log {
	return &log{world: world, writes: map[string][]string{}, toldStatus: map[string]string{}}
}

func (l *log) begin(title string) {
	l.endMove()
	l.title = title
}

func (l *log) addWrites(writes []memory.Write) {
	for _, write := range writes {
		subject := write.Verb() + " " + memory.KindOf(write.Object()) + " " + write.Object().GetName()
		l.writes[subject] = append(l.writes[subject], details(write)...)
	}
}

// details says what a write does to a node's labels or to a pool's pace.
func details(write memory.Write) (words []string) {
	switch after := write.After.(type) {
	case *corev1.Node:
		before := write.Before.(*corev1.Node)
		for key, value := range after.Labels {
			if old, had := before.Labels[key]; !had || old != value {
				words = append(words, "+"+shortLabel(key, value))
			}
		}
		for key := range before.Labels {
			if _, stays := after.Labels[key]; !stays {
				words = append(words, "-"+shortLabel(key, ""))
			}
		}
		if !maps.Equal(before.Annotations, after.Annotations) {
			words = append(words, "annotations")
		}
	case *mcfgv1.MachineConfigPool:
		before, _ := write.Before.(*mcfgv1.MachineConfigPool)
		if wasPaused := before != nil && before.Spec.Paused; wasPaused != after.Spec.Paused {
			words = append(words, fmt.Sprint("paused=", after.Spec.Paused))
		}
		if limit := after.Spec.MaxUnavailable; limit != nil {
			words = append(words, "maxUnavailable="+limit.String())
		}
	}
	return words
}

// shortLabel drops a key's domain, and a value that says nothing.
func shortLabel(key, value string) string {
	domain, name, _ := strings.Cut(key, "/")
	switch domain + "/" {
	case v1beta1.LabelPrefixFeature:
		return "features"
	case v1beta1.LabelPrefixClass:
		name = "class/" + name
	case v1beta1.LabelPrefixStage:
		name = "stage"
	case "node-role.kubernetes.io/":
		name = "role/" + name
	}
	if value == "" || value == "true" {
		return name
	}
	return name + "=" + value
}

func (l *log) endMove() {
	var effects []string
	for _, disruption := range l.world.Disruptions[l.toldDisruptions:] {
		effects = append(effects, strings.ToUpper(string(disruption.Kind))+" "+disruption.Node)
	}
	for _, subject := range slices.Sorted(maps.Keys(l.writes)) {
		words := slices.Compact(slices.Sorted(slices.Values(l.writes[subject])))
		effects = append(effects, strings.Join(append([]string{subject}, words...), " "))
	}
	effects = append(effects, l.statusChanges()...)
	// The MCO counts after nearly every move, which is worth a line only if something comes of it.
	if l.title != "" && (len(effects) > 0 || !strings.HasPrefix(l.title, memory.CountPool)) {
		l.lines = append(l.lines, l.title)
	}
	for _, effect := range effects {
		l.lines = append(l.lines, "    "+effect)
	}
	l.title, l.writes, l.toldDisruptions = "", map[string][]string{}, len(l.world.Disruptions)
}

func (l *log) statusChanges() (changes []string) {
	now := map[string]string{}
	for _, cr := range memory.All[*v1beta1.CcRuntime](l.world) {
		if ready := meta.FindStatusCondition(cr.Status.Conditions, v1beta1.ConditionReady); ready != nil {
			now[cr.Name] = fmt.Sprintf("%s is %s (%s): %s", cr.Name, strings.Join(statesOf(cr), " and "), ready.Reason, ready.Message)
			if now[cr.Name] != l.toldStatus[cr.Name] {
				changes = append(changes, now[cr.Name])
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(l.toldStatus)) {
		if now[name] == "" {
			changes = append(changes, name+" is gone")
		}
	}
	l.toldStatus = now
	return changes
}

// statesOf lists those of Ready, Reconciling and Stalled that hold.
func statesOf(cr *v1beta1.CcRuntime) []string {
	return slices.DeleteFunc([]string{v1beta1.ConditionReady, v1beta1.ConditionReconciling, v1beta1.ConditionStalled}, func(kind string) bool {
		return !meta.IsStatusConditionPresentAndEqual(cr.Status.Conditions, kind, metav1.ConditionTrue)
	})
}

// hashedName matches a hash, with the word that it is joined to, if any.
var hashedName = regexp.MustCompile(`\b([a-z]+-)?[0-9a-f]{12,}\b`)

// String numbers the hashes of each word in the order in which they appear: apply-1, apply-2, verify-1.
func (l *log) String() string {
	l.endMove()
	seen := map[string][]string{}
	return hashedName.ReplaceAllStringFunc(strings.Join(l.lines, "\n")+"\n", func(name string) string {
		word := hashedName.FindStringSubmatch(name)[1]
		if !slices.Contains(seen[word], name) {
			seen[word] = append(seen[word], name)
		}
		return fmt.Sprint(cmp.Or(word, "hash-"), slices.Index(seen[word], name)+1)
	})
}
