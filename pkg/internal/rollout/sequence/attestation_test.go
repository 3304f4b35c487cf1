package sequence

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/tools/view"
	"github.com/ccruntime/ccruntime/test/standin/memory"
)

const cocoDev, snp = "kata-qemu-coco-dev", "kata-qemu-snp"

func attesting(url string, resource v1beta1.ResourcePath) change {
	return func(cr *v1beta1.CcRuntime) {
		cr.Spec.Attestation = &v1beta1.Attestation{KBS: &v1beta1.KeyBroker{URL: url}, CanaryResource: resource}
	}
}

var withBroker = []change{classes(qemu, cocoDev), attesting("https://kbs.example.com", "default/canary/ping")}

func (s *scene) brokerRefuses(refuses bool) {
	for _, node := range s.nodes() {
		s.world.Host(node.Name).BrokerRefuses = refuses
	}
}

// skip lets time pass in steps of half an hour.
func (s *scene) skip(d time.Duration) {
	for range d / (30 * time.Minute) {
		s.wait(30 * time.Minute)
		s.settle()
	}
}

func (s *scene) expectAttested(want metav1.ConditionStatus, words ...string) {
	s.Helper()
	got := meta.FindStatusCondition(s.runtime("kata").Status.Conditions, v1beta1.ConditionAttested)
	s.must(unless(got != nil && got.Status == want, "Attested is %+v, want %s", got, want))
	s.expectWords(got.Message, words)
}

func (s *scene) switchRuntime(node, runtime string) {
	s.world.Host(node).Runtime = runtime
	s.world.PowerOff(node)
	s.world.PowerOn(node)
	s.forgetDisruptions()
}

// canaries returns those of a class that were made, by node.
func (s *scene) canaries(class string) map[string][]*corev1.Pod {
	made := map[string][]*corev1.Pod{}
	for _, write := range s.world.Writes {
		if pod, _ := write.Object().(*corev1.Pod); isCanary(write) && write.Verb() == "create" && strings.HasSuffix(*pod.Spec.RuntimeClassName, class) {
			made[pod.Spec.NodeName] = append(made[pod.Spec.NodeName], pod)
		}
	}
	return made
}

func TestOneCanaryProvesAConfidentialClassAndFetchesTheResource(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.start(t, withBroker...)
		s.converge()
		s.expectAttested(metav1.ConditionTrue, "default/canary/ping")
		status := s.runtime("kata").Status.Attestation
		_, digest, _ := strings.Cut(s.world.Host("worker-0").Model.Image(), "@")
		want := []v1beta1.ClassAttestation{{Name: cocoDev, DefaultInitData: 2, Attested: 2, ReportedKernelCommandLine: memory.CommandLine(digest)}}
		s.must(unless(slices.Equal(status.Classes, want), "got %+v", status.Classes))
		s.must(unless(status.InitDataDigest == initdata.Build(initdata.Settings{URL: "https://kbs.example.com"}).Digest(), "got %+v", status))
		s.expectStatusText("Initdata: sha256:"+status.InitDataDigest, "Attested: True", "as the cluster reports them", "console=hvc0")

		s.skip(30 * time.Minute)
		plain, confidential := s.canaries(qemu)["worker-0"][0], s.canaries(cocoDev)["worker-0"][0]
		s.must(unless(s.canariesMade() == 4 && !slices.Contains(plain.Spec.Containers[0].Command, "probe"), "%d canaries, such as %+v", s.canariesMade(), plain.Spec))
		s.must(unless(confidential.Annotations[initdata.Annotation] == "" && confidential.Spec.DNSPolicy == corev1.DNSClusterFirst, "got %+v", confidential))
	})
}

func TestABrokerThatRefusesShowsInTheStatusAndRollsNothingBack(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.installed(t)
		s.brokerRefuses(true)
		s.edit("kata", "attestation", withBroker...)
		s.converge()
		s.expectOutcomes(good, good)
		s.expectOffered(cocoDev, "worker-0", "worker-1")
		s.expectStatus(ready, v1beta1.ReasonInstalled, "could not attest")
		s.expectAttested(metav1.ConditionFalse, cocoDev, "worker-0, worker-1", memory.BrokerRefusal, "ccruntime trustee")
		s.expectStatusText("not attested on 2", memory.BrokerRefusal)

		s.skip(6 * time.Hour)
		tries := len(s.canaries(cocoDev)["worker-0"])
		s.must(unless(tries >= 6 && tries < 12, "worker-0 had %d canaries in six hours", tries))
		s.admin("fix the key broker", func() { s.brokerRefuses(false) })
		s.skip(time.Hour + 30*time.Minute)
		s.expectAttested(metav1.ConditionTrue)
		s.expectCounts(m.disruption, 1, 1)
	})
}

func TestANewResourceOrARetryFetchesAgainAndDisruptsNothing(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.start(t, withBroker...)
		s.converge()
		s.forgetDisruptions()
		s.brokerRefuses(true)
		s.edit("kata", "another resource", attesting("https://kbs.example.com", "default/canary/other"))
		s.linger(time.Minute)
		s.expectAttested(metav1.ConditionFalse, "default/canary/other")

		s.brokerRefuses(false)
		s.edit("kata", "a retry", annotated(v1beta1.AnnotationRetry, "1"))
		s.linger(30 * time.Second)
		s.expectAttested(metav1.ConditionTrue)

		s.world.Host("worker-1").Full = true
		s.edit("kata", "a retry on a full node", annotated(v1beta1.AnnotationRetry, "2"))
		s.linger(time.Minute)
		s.expectAttested(metav1.ConditionUnknown, "worker-1")
		s.must(unless(s.runtime("kata").Status.Classes[1].NotProved == 0, "the class is no longer proved"))

		s.edit("kata", "no resource", attesting("https://kbs.example.com", ""))
		s.converge()
		s.must(unless(meta.FindStatusCondition(s.runtime("kata").Status.Conditions, v1beta1.ConditionAttested) == nil, "Attested is still there"))
		s.expectCounts(m.disruption)
	})
}

func TestTheCanaryBringsTheInitDataWhereTheNodeCannot(t *testing.T) {
	t.Parallel()
	s := daemonSet.cluster(t, daemonSet.teams...)
	s.switchRuntime("worker-1", "containerd://2.2.0")
	s.create("kata", slices.Concat(daemonSet.spec, withBroker)...)
	s.converge()
	s.expectAttested(metav1.ConditionTrue)
	s.expectStatusText("default initdata on 1, pods need the annotation on 1")
	brought, err := initdata.Decode(s.canaries(cocoDev)["worker-1"][0].Annotations[initdata.Annotation])
	s.must(err)
	s.must(unless(brought.Digest() == s.runtime("kata").Status.Attestation.InitDataDigest, "the canary brought:\n%s", brought.Text))
}

func TestTheProbeRunsBesideTheAdminsOwnCanary(t *testing.T) {
	t.Parallel()
	s := daemonSet.cluster(t, daemonSet.teams...)
	s.brokerRefuses(true)
	s.create("kata", slices.Concat(daemonSet.spec, withBroker, []change{func(cr *v1beta1.CcRuntime) { cr.Spec.Rollout.Canary.Command = []string{"true"} }})...)
	s.converge()
	s.expectAttested(metav1.ConditionFalse, memory.BrokerRefusal)
	containers := s.canaries(cocoDev)["worker-0"][0].Spec.Containers
	s.must(unless(len(containers) == 2 && containers[0].Command[0] == "true", "got %+v", containers))
}

func TestABrokenGuestIsStillRolledBackUnlessItNeedsTheBrokerToBoot(t *testing.T) {
	t.Parallel()
	fetchesAtBoot := func(cr *v1beta1.CcRuntime) {
		built := initdata.Build(initdata.Settings{URL: "https://kbs.example.com"}).Text
		cr.Spec.Attestation = &v1beta1.Attestation{InitData: strings.Replace(built, "[kbc]", "credentials = [{path = '/a', resource_uri = 'kbs:///a/b/c'}]\n[kbc]", 1)}
	}
	for want, attestation := range map[v1beta1.Outcome]change{failed: withBroker[1], good: fetchesAtBoot} {
		s := daemonSet.installed(t)
		s.invariants.exposure.canariesBlocked = want == good
		for _, node := range s.nodes() {
			s.world.Host(node.Name).Model.BreakShim(payloadV2, cocoDev)
		}
		s.edit("kata", "a guest that does not come up", payload(payloadV2), withBroker[0], attestation)
		s.linger(3 * time.Minute)
		s.must(unless(slices.ContainsFunc(s.runtime("kata").Status.History, func(r v1beta1.RevisionStatus) bool { return r.Payload == payloadV2 && r.Outcome == want }),
			"want %s, got %+v", want, s.runtime("kata").Status.History))
	}
}

func TestNoNodeRebootsIntoADefaultThatItsCRIOWouldLeak(t *testing.T) {
	t.Parallel()
	s := workerRole.installed(t)
	s.switchRuntime("worker-1", "cri-o://1.32.0")
	s.edit("kata", "attestation", withBroker...)
	s.linger(time.Minute)
	s.expectStatus(stalled, v1beta1.ReasonPreflightFailed, "worker-1", "1.32.0", "ccruntime initdata")
	s.expectCounts(memory.Reboot)
}

func TestPlanSaysWhenSecretsWouldStopFlowing(t *testing.T) {
	each(t, native, func(t *testing.T, m method) {
		s := m.cluster(t, m.teams...)
		for _, node := range s.nodes() {
			s.world.Host(node.Name).Model.TEEs = []string{"sev-snp"}
		}
		s.create("kata", append(slices.Clone(m.spec), classes(qemu, cocoDev, snp), withBroker[1])...)
		s.converge()
		ofClass := func(at int, kataConfig string, debug bool) change {
			return func(cr *v1beta1.CcRuntime) {
				cr.Spec.Config.RuntimeClasses[at].KataConfig, cr.Spec.Config.RuntimeClasses[at].Debug = kataConfig, debug
			}
		}
		for name, tt := range map[string]struct {
			edit change
			want string
		}{
			"a payload":           {payload(payloadV2), snp + " measurements payloadImage"},
			"debug":               {ofClass(2, "", true), snp + " measurements debug"},
			"a kernel parameter":  {ofClass(2, "hypervisor.qemu.kernel_params = 'a'", false), snp + " measurements perhaps kataConfig"},
			"a broker":            {attesting("https://other.example.com", ""), cocoDev + " initdata from, " + snp + " initdata from"},
			"no attestation":      {func(cr *v1beta1.CcRuntime) { cr.Spec.Attestation = nil }, cocoDev + " initdata from, " + snp + " measurements attestation, " + snp + " initdata from"},
			"memory":              {ofClass(2, "hypervisor.qemu.default_memory = 1024", false), ""},
			"a plain class":       {ofClass(0, "", true), ""},
			"a class with no TEE": {ofClass(1, "", true), ""},
			"another resource":    {attesting("https://kbs.example.com", "a/b/c"), ""},
		} {
			var got []string
			if impact := s.preview([]change{tt.edit}).Attestation; impact != nil {
				for _, c := range impact.Changes {
					if c.What == view.InitDataDigest {
						c.Cause, _, _ = strings.Cut(c.Cause, " ")
					}
					got = append(got, c.Class+" "+string(c.What)+" "+c.Cause)
				}
			}
			s.must(unless(strings.Join(got, ", ") == tt.want, "%s: got %q, want %q", name, got, tt.want))
		}
		s.expectPreview([]change{payload(payloadV2)}, "no secrets until", "Run first", "ccruntime trustee push", "the old and the new files in trust.yaml")
		s.expectPreview([]change{attesting("https://other.example.com", "")}, "from "+s.runtime("kata").Status.Attestation.InitDataDigest+" to ", "--add-to")
	})
}
