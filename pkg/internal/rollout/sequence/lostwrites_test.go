package sequence

import (
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/podpolicy"
	"github.com/ccruntime/ccruntime/pkg/internal/objects/podrules"
	"github.com/ccruntime/ccruntime/test/standin/memory"
)

const lostWritesUpdate = "refuseLostWrites"

func (s *scene) policy(name string) *admissionv1.ValidatingAdmissionPolicy {
	return memory.Find[*admissionv1.ValidatingAdmissionPolicy](s.world, name)
}

// expectLostWritesRefused looks at every class that shares no files, in both policies.
func (s *scene) expectLostWritesRefused(want bool) {
	s.Helper()
	for _, name := range []string{policyName, podpolicy.WarningsName("kata")} {
		losing := 0
		for class, facts := range podpolicy.Read(s.policy(name)) {
			if facts.SharesFiles == podrules.No {
				losing++
				s.must(unless(facts.RefusesLostWrites == want, "%s refuses the lost writes of %s: %t", name, class, !want))
			}
		}
		s.must(unless(losing > 0, "%s has no class that loses writes", name))
	}
	offer := s.offeredUpdate()
	isOffered := offer != nil && strings.Contains(offer.Message, lostWritesUpdate)
	s.must(unless(isOffered != want, "the offer is %v", offer))
}

func sharingNoFiles(cr *v1beta1.CcRuntime) {
	cr.Spec.Config.RuntimeClasses = []v1beta1.RuntimeClass{{Name: "kata-qemu-coco-dev"}}
}

// forgetPodRules leaves the policy as it was before it had the table of rules.
func (s *scene) forgetPodRules() {
	s.admin("upgrade from an operator with no pod rules", func() {
		memory.Edit(s.world, policyName, func(policy *admissionv1.ValidatingAdmissionPolicy) {
			policy.Spec.Variables = slices.DeleteFunc(policy.Spec.Variables, func(v admissionv1.Variable) bool { return v.Name != "allowed" })
		})
		s.must(s.world.Delete(s.policy(podpolicy.WarningsName("kata"))))
	})
}

func TestANewInstallRefusesLostWritesAndOutlivesTheLossOfAPolicy(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.start(t, sharingNoFiles)
		s.converge()
		s.expectLostWritesRefused(true)
		for _, name := range []string{policyName, podpolicy.WarningsName("kata")} {
			s.delete(s.policy(name))
			s.converge()
			s.expectLostWritesRefused(true)
		}
	})
}

func TestAnExistingInstallOnlyWarnsOfLostWritesUntilThatIsAccepted(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		for name, start := range map[string]func(*testing.T) *scene{
			"3dd39c2": func(t *testing.T) *scene {
				s, _ := restoreReleased(t, "3dd39c2/"+m.name+"-attesting")
				return s
			},
			"a policy with no rules": func(t *testing.T) *scene {
				s := m.start(t, sharingNoFiles)
				s.converge()
				s.forgetDisruptions()
				s.forgetPodRules()
				return s
			},
		} {
			t.Run(name, func(t *testing.T) {
				s := start(t)
				before := s.revisionsOnHosts()
				s.restartManager(installerV1)
				s.converge()
				s.expectLostWritesRefused(false)
				s.edit("kata", "what is no acceptance", allowing("agent.policy"), annotated(v1beta1.AnnotationUpdate, "an-earlier-one"))
				s.converge()
				s.expectLostWritesRefused(false)

				s.edit("kata", "accept the rule alone", annotated(v1beta1.AnnotationUpdate, lostWritesUpdate))
				s.converge()
				s.edit("kata", "use the annotation for something else", annotated(v1beta1.AnnotationUpdate, "a-later-one"))
				s.converge()
				s.expectLostWritesRefused(true)
				s.expectUnmoved(before)
			})
		}
	})
}

func TestTheUpdateOfTheNodesBringsTheRuleThatWasOfferedWithIt(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s, _ := restoreReleased(t, "3dd39c2/"+m.name+"-attesting")
		s.restartManager(installerV2)
		s.converge()
		s.must(unless(s.updateID() != lostWritesUpdate, "no update of the nodes is offered"))
		s.acceptUpdate()
		s.converge()
		s.expectLostWritesRefused(true)
	})
}

func TestAnInstallWhoseClassesShareFilesIsOfferedNothing(t *testing.T) {
	t.Parallel()
	s := onKubernetes(t, "a")
	s.install()
	s.forgetPodRules()
	s.converge()
	s.must(unless(s.offeredUpdate() == nil, "the offer is %v", s.offeredUpdate()))
	s.edit("kata", "a class that no workload has yet", sharingNoFiles)
	s.converge()
	s.expectLostWritesRefused(true)
}

func TestLostWritesAreRefusedUntilEveryNodeSharesFiles(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		sharing := func(way string) change {
			return func(cr *v1beta1.CcRuntime) {
				cr.Spec.Config.RuntimeClasses[0].KataConfig = "[hypervisor.qemu]\nshared_fs = \"" + way + "\"\n"
			}
		}
		s := m.start(t, sharingNoFiles, sharing("none"))
		s.converge()
		class, old := string(s.runtime("kata").Spec.Config.RuntimeClasses[0].Name), s.runtime("kata").Status.Revision
		s.world.Policy = func(write memory.Write) error {
			if policy, isPolicy := write.After.(*admissionv1.ValidatingAdmissionPolicy); isPolicy && podpolicy.Read(policy)[class].SharesFiles == podrules.Yes {
				for _, node := range s.nodes() {
					takesPods := node.Labels[v1beta1.LabelPrefixClass+class] != ""
					s.must(unless(!takesPods || s.world.Host(node.Name).Model.Revision() != old, "writes are let through, and lost on %s", node.Name))
				}
			}
			return nil
		}
		s.edit("kata", "share files", sharing("virtio-fs"))
		s.converge()
		s.must(unless(s.covered()[class].SharesFiles == podrules.Yes, "the class is described as %+v", s.covered()[class]))
	})
}

func TestCiliumsSocketLoadBalancerIsWarnedOf(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct {
		settings map[string]string
		isWarned bool
	}{
		"in place of kube-proxy": {map[string]string{"kube-proxy-replacement": "true", "bpf-lb-sock": "true"}, true},
		"by its older name":      {map[string]string{"kube-proxy-replacement": "strict"}, true},
		"only for the host":      {map[string]string{"kube-proxy-replacement": "true", "bpf-lb-sock-hostns-only": "true"}, false},
		"beside kube-proxy":      {map[string]string{"kube-proxy-replacement": "false"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := onKubernetes(t, "a")
			s.must(s.world.Create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "cilium", Name: "cilium-config"}, Data: tt.settings}))
			s.restartManager(installerV1)
			s.install()
			isTold := s.isWarnedOf("socketLB.hostNamespaceOnly=true")
			s.must(unless(isTold == tt.isWarned && s.covered()[qemu].MissesServices == tt.isWarned, "the warnings are %v", s.runtime("kata").Status.Warnings))
		})
	}
}
