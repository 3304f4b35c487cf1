package sequence

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/podpolicy"
	"github.com/ccruntime/ccruntime/test/standin/memory"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

const (
	policyName   = "ccruntime-kata-pods"
	guestSeccomp = "io.katacontainers.config.runtime.disable_guest_seccomp"

	kata3, kata4 = "registry.example/kata-deploy:3.27.0", "registry.example/kata-deploy:4.1.0"
)

func allowing(annotations ...string) change {
	return func(cr *v1beta1.CcRuntime) { cr.Spec.Config.RuntimeClasses[0].AllowedAnnotations = annotations }
}

func aliasOf(class string) change {
	return func(cr *v1beta1.CcRuntime) { cr.Spec.Config.DefaultRuntimeClassName = class }
}

// covered returns nothing unless the policy is in force.
func (s *scene) covered() podpolicy.Classes {
	policy := memory.Find[*admissionv1.ValidatingAdmissionPolicy](s.world, policyName)
	if policy == nil || memory.Find[*admissionv1.ValidatingAdmissionPolicyBinding](s.world, policyName) == nil {
		return nil
	}
	return podpolicy.Read(policy)
}

func (s *scene) expectCovered(want ...string) {
	s.Helper()
	got := slices.DeleteFunc(slices.Sorted(maps.Keys(s.covered())), func(class string) bool { return strings.Contains(class, "canary") })
	s.must(unless(slices.Equal(got, want), "the policy covers %v, want %v", got, want))
}

func TestNoRuntimeClassExistsWithoutThePodPolicy(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.cluster(t, m.teams...)
		s.world.Policy = func(write memory.Write) error {
			if class, isClass := write.After.(*nodev1.RuntimeClass); isClass {
				_, isCovered := s.covered()[class.Name]
				s.must(unless(isCovered, "RuntimeClass %s is made before the policy covers it", class.Name))
			}
			if policy, isPolicy := write.Before.(*admissionv1.ValidatingAdmissionPolicy); isPolicy && policy.Name == policyName && write.After == nil {
				left := namesOf[*nodev1.RuntimeClass](s, "")
				s.must(unless(len(left) == 0, "the policy is deleted before %v", left))
			}
			return nil
		}
		s.create("kata", append(slices.Clone(m.spec), aliasOf(qemu))...)
		s.converge()
		s.expectCovered("kata", qemu, qemuNext)
		s.edit("kata", "another class", classes(clh), aliasOf(""))
		s.converge()
		s.expectCovered(clh, clh+nodehost.NextSuffix)
		s.deleteAll()
		left := slices.Concat(namesOf[*admissionv1.ValidatingAdmissionPolicy](s, ""), namesOf[*admissionv1.ValidatingAdmissionPolicyBinding](s, ""))
		s.must(unless(len(left) == 0, "these are left: %v", left))
	})
}

func TestARefusedPodPolicyLeavesNoClassOpen(t *testing.T) {
	t.Parallel()
	s := onKubernetes(t, "a")
	s.world.Policy = func(write memory.Write) error {
		if _, isBinding := write.After.(*admissionv1.ValidatingAdmissionPolicyBinding); isBinding {
			return errors.New("not here")
		}
		return nil
	}
	s.create("kata")
	s.linger(20 * time.Second)
	s.expectStatus(stalled, v1beta1.ReasonWriteRefused, "ValidatingAdmissionPolicyBinding")
	open := namesOf[*nodev1.RuntimeClass](s, "")
	s.must(unless(len(open) == 0, "%v exist with no policy", open))
	s.world.Policy = nil
	s.converge()
}

func TestAllowingAnAnnotationTouchesNoNode(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.installed(t)
		s.edit("kata", "allow an annotation", allowing("runtime.disable_guest_seccomp"), aliasOf(qemu))
		s.delete(memory.Find[*admissionv1.ValidatingAdmissionPolicyBinding](s.world, policyName))
		s.admin("make a class of the same handler", func() {
			s.must(s.world.Create(&nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: "small"}, Handler: qemu}))
			s.must(s.world.Create(&nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: "gvisor"}, Handler: "runsc"}))
		})
		s.converge()
		s.expectCovered("kata", qemu, qemuNext, "small")
		for class, facts := range s.covered() {
			s.must(unless(slices.Equal(facts.Allowed, []string{guestSeccomp}), "%s allows %v", class, facts.Allowed))
		}
		s.expectCounts(m.disruption)
		s.expectOutcomes(v1beta1.OutcomeGood)
	})
}

func TestAnInstallOfAReleasedOperatorGetsThePodPolicyEvenIfItIsStopped(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]change{"suspended": suspended(true), "invalid": aliasOf("kata-absent")} {
		t.Run(name, func(t *testing.T) {
			s, _ := restoreReleased(t, "3dd39c2/own-pool-at-rest")
			s.edit("kata", name, stop)
			s.must(unless(slices.Contains(slices.Collect(maps.Keys(s.covered())), qemu), "the policy covers %v", s.covered()))
		})
	}
}

func acceptingRoot(cr *v1beta1.CcRuntime) {
	cr.Spec.AcceptRisks = []v1beta1.Risk{v1beta1.RiskRootOnNodes}
}

func (s *scene) isWarnedOf(words string) bool {
	return slices.ContainsFunc(s.runtime("kata").Status.Warnings, func(warning string) bool { return strings.Contains(warning, words) })
}

func TestANewInstallThatNothingCouldProtectIsRefused(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		for name, tt := range map[string]struct{ risky, remedy change }{
			"Kata 3, then 4":           {payload(kata3), payload(kata4)},
			"no release, then a later": {payload(payloadV1), payload("registry.example/kata-deploy:4.4.0")},
			"Kata 3, then accepted":    {payload(kata3), acceptingRoot},
		} {
			t.Run(name, func(t *testing.T) {
				s := m.cluster(t, m.teams...)
				s.world.PredatesAdmissionPolicies = true
				s.create("kata", append(slices.Clone(m.spec), tt.risky)...)
				s.linger(0)
				s.expectStatus(stalled, v1beta1.ReasonUnsafePayload, "spec.config.payloadImage", "config_path", "spec.acceptRisks")
				written := slices.DeleteFunc(slices.Clone(s.world.Writes), func(write memory.Write) bool {
					return slices.Contains([]string{v1beta1.Kind, "ServiceAccount"}, memory.KindOf(write.Object()))
				})
				s.must(unless(len(written) == 0, "the operator wrote %v", written))
				s.edit("kata", "the remedy", tt.remedy)
				s.converge()
				s.must(unless(s.isWarnedOf("disable_new_netns") && !s.isWarnedOf("config_path"), "the warnings are %v", s.runtime("kata").Status.Warnings))
			})
		}
	})
}

func TestContainerdNeedsNoPolicyAgainstAPodsOwnConfiguration(t *testing.T) {
	t.Parallel()
	s := onKubernetes(t, "a")
	s.world.PredatesAdmissionPolicies = true
	s.switchRuntime("worker-0", "containerd://1.7.27")
	s.create("kata", payload(kata3))
	s.converge()
	s.must(unless(!s.isWarnedOf("config_path"), "the warnings are %v", s.runtime("kata").Status.Warnings))
}

func TestAnInstallThatNothingCanProtectKeepsRunningAndSaysWhatToDo(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		for _, release := range []string{"a662d4f", "3dd39c2"} {
			s, _ := restoreReleased(t, release+"/"+m.name+"-mid-upgrade")
			s.world.PredatesAdmissionPolicies = true
			s.admin("upgrade the operator", func() {
				// The saved Nodes do not name their runtime.
				memory.Edit(s.world, "worker-0", func(node *corev1.Node) { node.Status.NodeInfo.ContainerRuntimeVersion = "cri-o://1.29.5" })
			})
			s.converge()
			s.must(unless(s.isWarnedOf("spec.acceptRisks"), "the warnings are %v", s.runtime("kata").Status.Warnings))
			s.edit("kata", "Kata 4", payload(kata4))
			s.converge()
			s.must(unless(!s.isWarnedOf("config_path"), "the warnings are %v", s.runtime("kata").Status.Warnings))
		}
	})
}

func TestAnEditCannotBringInTheHoleWhereNothingCouldCloseIt(t *testing.T) {
	t.Parallel()
	s := onOpenShift(t, "a")
	s.world.PredatesAdmissionPolicies = true
	s.create("kata", payload(kata4))
	s.converge()
	s.edit("kata", "Kata 3", payload(kata3))
	s.expectStalled("kata", v1beta1.ReasonUnsafePayload)
	s.expectCounts(memory.Reboot, 1)
}
