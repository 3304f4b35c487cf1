//go:build released

package integration

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/kubelet"
)

// upgradeFleets are the ways in which the released manager installs on worker-0 and worker-1.
var upgradeFleets = map[string]struct {
	newScene   func(*testing.T, ...kubelet.Node) *scene
	nodes      func() []kubelet.Node
	selector   change
	hasOwnPool bool
}{
	"DaemonSet":       {onKubernetes, twoOfThree, selecting(chosen), false},
	"the worker role": {onOpenShift, workers(2), defaultSelector, false},
	"our own pool":    {onOpenShift, twoOfThree, selecting(chosen), true},
}

// upgradeMoments each bring the cluster to one state, call takeOver, and check what follows.
var upgradeMoments = map[string]func(s *scene, cr *v1beta1.CcRuntime, takeOver func()){
	"at rest": func(s *scene, cr *v1beta1.CcRuntime, takeOver func()) {
		s.install(cr, "worker-0", "worker-1")
		takeOver()
		s.awaitInstalled("worker-0", "worker-1")
		s.expectNoDisruption()
	},
	"during the install": func(s *scene, cr *v1beta1.CcRuntime, takeOver func()) {
		s.takeOverInMidRollout(func() { s.apply(cr) }, takeOver)
	},
	"during an update": func(s *scene, cr *v1beta1.CcRuntime, takeOver func()) {
		s.install(cr, "worker-0", "worker-1")
		s.takeOverInMidRollout(func() { s.edit(classes(qemu, clh)) }, takeOver)
		s.awaitSchedulable(clh, "worker-0", "worker-1")
	},
}

// Each case also runs with the released manager as its own successor. That
// shows that the disruptions expected here are those that the release makes.
func TestANewManagerTakesOverFromTheReleasedOne(t *testing.T) {
	t.Parallel()
	released := os.Getenv("CCRUNTIME_RELEASED")
	if released == "" {
		t.Fatal("CCRUNTIME_RELEASED must name the released ccruntime program: run make test-upgrade")
	}
	for fleetName, fleet := range upgradeFleets {
		for momentName, play := range upgradeMoments {
			for successorName, successor := range map[string]string{"to this tree": "", "to itself": released} {
				t.Run(fleetName+"/"+momentName+"/"+successorName, func(t *testing.T) {
					s := fleet.newScene(t, fleet.nodes()...)
					s.chooseManager(released)
					// The release has no canaries.
					s.Fleet.AllowUntriedLabels()
					allowLabelLoss := s.forbidLabelLoss(qemu)
					play(s, kata(fleet.selector), func() { s.upgradeManager(successor) })
					s.expectSet("nodes for "+qemu, s.schedulable(qemu), "worker-0", "worker-1")
					s.expectNeverStalled()
					if s.MCO != nil {
						s.expect(s.exists(&mcfgv1.MachineConfigPool{}, ownPool) == fleet.hasOwnPool, "the nodes are in the wrong kind of pool")
					}

					// The successor must also find, and remove, all that the release made.
					allowLabelLoss()
					s.uninstall()
					s.expectDisrupted("worker-0", "worker-1")
				})
			}
		}
	}
}

func TestANewManagerTakesOverFromTheReleasedOneAndOffersItsDefaults(t *testing.T) {
	t.Parallel()
	const coco = "kata-qemu-coco-dev"
	for name, fleet := range upgradeFleets {
		t.Run(name, func(t *testing.T) {
			s := fleet.newScene(t, fleet.nodes()...)
			s.chooseManager(os.Getenv("CCRUNTIME_RELEASED"))
			s.Fleet.AllowUntriedLabels()
			s.install(kata(fleet.selector, classes(qemu, coco)), "worker-0", "worker-1")
			released := s.runtime().Status.Revision
			s.upgradeManager("")
			update := meta.FindStatusCondition(s.runtime().Status.Conditions, v1beta1.ConditionUpdateAvailable)
			if s.expectNoDisruption(); update == nil || s.runtime().Status.Revision != released {
				t.Fatalf("the update is %v, and the revision %s, not %s", update, s.runtime().Status.Revision, released)
			}
			s.must(mentions("the update", update.Message, coco))
			s.follow(update.Message, "annotate")
			s.await(func() error {
				return unless(s.runtime().Status.Revision != released, "the revision is still the released one")
			})
			s.awaitInstalled("worker-0", "worker-1")
			// The model of the installer restarts a runtime only for another set of classes.
			if s.MCO != nil {
				s.expectDisrupted("worker-0", "worker-1")
			}
		})
	}
}

// chooseManager picks the released program, or with "" this tree's, and gives it the rights that it ships with.
func (s *scene) chooseManager(program string) {
	s.Helper()
	if s.options.Program = program; program == "" {
		s.must(s.Deploy(s.Context()))
		return
	}
	s.Cleanup(func() { s.must(s.Deploy(context.Background())) })
	manifests, err := os.ReadFile(filepath.Join(filepath.Dir(program), "install.yaml"))
	s.must(err)
	for document := range strings.SplitSeq(string(manifests), "\n---\n") {
		if strings.Contains(document, "Role\nmetadata:") {
			s.kubectl(document, "apply", "--server-side", "--force-conflicts", "--filename=-")
		}
	}
}

// upgradeManager replaces the manager with a program that has a newer installer image.
func (s *scene) upgradeManager(program string) {
	s.Helper()
	s.must(s.manager.Stop())
	s.chooseManager(program)
	s.options.InstallerImage = installerV2
	s.startManager()
	s.rest()
}

// takeOverInMidRollout calls takeOver while the first node is being disrupted
// and the second waits. The whole rollout must disrupt each node once.
func (s *scene) takeOverInMidRollout(startRollout, takeOver func()) {
	s.Helper()
	step := s.disruptiveStep()
	nextRun := s.machine("worker-0").Count(step) + 1
	release := s.holdAll(step)
	startRollout()
	s.await(func() error { return unless(len(s.begun(step, nextRun)) > 0, "no node has begun %s", step) })
	s.rest()
	first := s.begun(step, nextRun)[0]
	waiting := s.machine(otherWorker[first])
	// Let the second node run freely, so that a change out of turn would show.
	waiting.Hold(step)()
	before := disruptionsOf(waiting)

	takeOver()
	s.expect(disruptionsOf(waiting) == before, "%s was disrupted before %s had finished", waiting.Name, first)
	release()
	s.awaitInstalled("worker-0", "worker-1")
	s.rest()
	s.expectDisrupted("worker-0", "worker-1")
}
