package input

import (
	"fmt"
	"strings"
	"testing"
)

const template = "{metadata: {annotations: {a: b}}, spec: {containers: [{name: main}]}}"

func TestPodsAreFoundInEveryWorkload(t *testing.T) {
	pods, err := Pods([]byte(strings.ReplaceAll(`
{kind: Pod, metadata: {name: p, annotations: {a: b}}, spec: {containers: [{name: main}]}, status: {phase: Running}}
---
{kind: Service, spec: {ports: []}}
---
{kind: Deployment, metadata: {name: d, annotations: {outer: x}}, spec: {replicas: 2, template: T0}}
---
{kind: CronJob, metadata: {name: c}, spec: {jobTemplate: {spec: {template: T0}}}}
---
{kind: List, items: [{kind: PodTemplate, template: T0}, {kind: Rollout, spec: {template: T0}}]}
`, "T0", template)))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, pod := range pods {
		got = append(got, fmt.Sprintln(pod.Kind, pod.Name, pod.OuterAnnotations, pod.Annotations["a"], pod.Spec.Containers[0].Name))
	}
	want := "Pod p [] b main\nDeployment d [outer] b main\nCronJob c [] b main\nPodTemplate  [] b main\nRollout  [] b main\n"
	if got := strings.Join(got, ""); got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestAPodThatTheClusterWouldMisreadIsRefused(t *testing.T) {
	job := func(spec string) string {
		return "{kind: Job, metadata: {name: j}, spec: {template: {spec: {" + spec + "}}}}"
	}
	for want, text := range map[string]string{
		`Job/j: spec.template.spec.hostusers: unknown field: did you mean "hostUsers"?`: job("hostusers: false, containers: [{}]"),
		`containers[1].securityContext.seccompProfil: unknown field: did you mean "seccompProfile"?`: job(
			"containers: [{}, {securityContext: {seccompProfil: {}}}]"),
		`volumes[0].hostpath: unknown field: did you mean "hostPath"?`: job("containers: [{}], volumes: [{hostpath: {}}]"),
		"duplicate key":                 job("containers: [{}], hostUsers: true, hostUsers: false"),
		"hostUsers: has the wrong type": job("containers: [{}], hostUsers: 'no'"),
		"exponent":                      job("containers: [{resources: {limits: {cpu: '1e-999999999'}}}]"),
		"spec.containers: is required":  "kind: Pod",
		"holds Service":                 "kind: Service",
	} {
		if _, err := Pods([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestAQuantityThatTakesLongToParseIsRefusedWhereverItIs(t *testing.T) {
	digits := "'" + strings.Repeat("1", 5000) + "'"
	pod := func(spec string) []byte {
		return []byte("{kind: Pod, spec: {" + strings.ReplaceAll(spec, "DIGITS", digits) + "}}")
	}
	for want, spec := range map[string]string{
		"spec.containers[0].resources.limits.cpu: a quantity": "containers: [{resources: {limits: {cpu: DIGITS}}}]",
		"spec.volumes[0].emptyDir.sizeLimit: a quantity":      "containers: [{}], volumes: [{emptyDir: {sizeLimit: DIGITS}}]",
		"spec.overhead.memory: the exponent":                  "containers: [{}], overhead: {memory: ' 1e-9999999 '}",
	} {
		if _, err := Pods(pod(spec)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	if _, err := Pods(pod("containers: [{args: [DIGITS, '1e-9999999']}]")); err != nil {
		t.Errorf("an argument is not a quantity: %v", err)
	}
}
