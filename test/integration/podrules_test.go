package integration

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/pkg/cli"
	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/podcases"
)

const refusalNotice = ". The API server refuses such a pod"

// author applies manifests as a dry run, and keeps what the API server says.
type author struct {
	*scene
	api  client.Client
	said []string
}

func (s *scene) author() *author {
	a, config := &author{scene: s}, rest.CopyConfig(s.Config)
	config.WarningHandler, config.WarningHandlerWithContext = a, nil
	var err error
	a.api, err = client.New(config, client.Options{Mapper: s.World.Client.RESTMapper()})
	s.must(err)
	return a
}

func (a *author) HandleWarningHeader(_ int, _, text string) {
	if _, message, isOurs := strings.Cut(text, "-warnings': "); isOurs {
		a.said = append(a.said, message)
	}
}

// apply returns the warnings and refusals, each refusal in the words of `check`.
func (a *author) apply(manifest string) []string {
	a.Helper()
	a.said = nil
	for documents := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(manifest))); ; {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return slices.Sorted(slices.Values(a.said))
		}
		a.must(err)
		document, err = yaml.YAMLToJSON(document)
		a.must(err)
		decoded, _, err := clientgoscheme.Codecs.UniversalDeserializer().Decode(document, nil, nil)
		a.must(err)
		object := decoded.(client.Object)
		if _, isNamespace := object.(*corev1.Namespace); isNamespace {
			a.must(client.IgnoreAlreadyExists(a.api.Create(a.Context(), object)))
			account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: object.GetName(), Name: "default"}}
			a.must(client.IgnoreAlreadyExists(a.api.Create(a.Context(), account)))
			continue
		}
		object.SetNamespace(cmp.Or(object.GetNamespace(), metav1.NamespaceDefault))
		err = a.api.Create(a.Context(), object, client.DryRunAll)
		if _, refusal, isRefused := strings.Cut(fmt.Sprint(err), "denied request: "); isRefused && apierrors.IsForbidden(err) {
			a.said = append(a.said, refusal+refusalNotice)
		} else if err != nil {
			a.said = append(a.said, err.Error())
		}
	}
}

// ccruntime runs the CLI in this process, because a test of many pods would spend its time on starting it.
func (s *scene) ccruntime(stdin string, args ...string) (output string, code int) {
	var stdout, stderr strings.Builder
	code = cli.Run(s.Context(), slices.Concat([]string{"ccruntime"}, args, []string{"--kubeconfig", s.Kubeconfig}), strings.NewReader(stdin), &stdout, &stderr)
	return cmp.Or(stdout.String(), stderr.String()), code
}

// checked is what `check` says of a manifest's pods.
type checked struct {
	// ruled is what it finds by the table of rules.
	ruled []string
	fits  bool
	// summary is the annotation that it offers, if any.
	summary string
}

func (s *scene) check(manifest string, flags ...string) (found checked) {
	s.Helper()
	output, code := s.ccruntime(manifest, append([]string{"check", "-f", "-", "-o", "json"}, flags...)...)
	var printed struct {
		Pods []struct {
			Problems []struct{ Subject, Message, Rule string }
			Notes    []string
		}
	}
	if err := json.Unmarshal([]byte(output), &printed); err != nil {
		s.Fatalf("%v in %s", err, output)
	}
	for _, pod := range printed.Pods {
		for _, problem := range pod.Problems {
			if problem.Rule != "" {
				found.ruled = append(found.ruled, problem.Subject+": "+problem.Message)
			}
		}
		for _, note := range pod.Notes {
			if _, annotation, isOffer := strings.Cut(note, "annotate the pod with "); isOffer {
				found.summary = annotation
			}
		}
	}
	slices.Sort(found.ruled)
	found.fits = code == 0
	return found
}

func (s *scene) ruled(manifest string, flags ...string) []string {
	s.Helper()
	return s.check(manifest, flags...).ruled
}

// awaitPolicies gives the API server the moment that it takes to load each policy.
func (a *author) awaitPolicies(flags ...string) {
	a.Helper()
	for _, probe := range []string{"unshared-volume/pod.yaml", "host-kernel-features/host-pid.yaml"} {
		manifest := podcases.File("reports/" + probe)
		a.await(func() error { return sameSet(probe, a.apply(manifest), a.ruled(manifest, flags...)) })
	}
}

// expectSameWords wants the API server to say what `check` does, and so to be silent exactly where that says yes.
func (a *author) expectSameWords(name, manifest string, flags ...string) {
	a.Helper()
	said, found := a.apply(manifest), a.check(manifest, flags...)
	if !slices.Equal(said, found.ruled) || found.summary != "" {
		a.Errorf("%s, with %v:\nthe API server: %q\ncheck:          %q %s", name, flags, said, found.ruled, found.summary)
	}
	// With no CcRuntime's file, `check` says no for want of a node.
	if slices.Contains(flags, "--runtime") && found.fits != (len(said) == 0) {
		a.Errorf("%s, with %v: the API server says %q, and that it fits is %t to check", name, flags, said, found.fits)
	}
}

// expectAgreement tries every case, with each set of flags for `check`.
func (s *scene) expectAgreement(flagSets ...[]string) {
	s.Helper()
	author := s.author()
	author.awaitPolicies(flagSets[0]...)
	for _, tt := range podcases.All() {
		manifest := tt.Manifest
		if tt.Warned != nil {
			s.expectSet(tt.Name+": the warnings with no summary", subjectsOf(author.apply(manifest)), tt.Warned...)
			if summary := s.check(manifest, flagSets[0]...).summary; summary != "" {
				manifest = podcases.Annotated(manifest, summary)
			}
		}
		for _, flags := range flagSets {
			author.expectSameWords(tt.Name, manifest, flags...)
		}
	}
}

func subjectsOf(messages []string) (subjects []string) {
	for _, message := range messages {
		subject, _, _ := strings.Cut(message, ": ")
		subjects = append(subjects, subject)
	}
	return subjects
}

func (s *scene) casesRuntime() (path string) {
	path = filepath.Join(s.TempDir(), "ccruntime.yaml")
	s.must(os.WriteFile(path, []byte(podcases.File("ccruntime.yaml")), 0o600))
	return path
}

func TestThePoliciesAndCheckAgreeOnEveryPodCase(t *testing.T) {
	s := onKubernetes(t)
	s.startManager()
	s.kubectl("", "apply", "--filename", s.casesRuntime())
	s.expectAgreement(nil, []string{"--runtime", s.casesRuntime()})
}

func TestAnExportsPoliciesAndCheckAgreeOnEveryPodCase(t *testing.T) {
	s := onKubernetes(t)
	export, err := s.Ccruntime(s.Context(), "", "render", "-f", s.casesRuntime(), "--output", "runtimeclasses")
	s.must(err)
	s.kubectl(export, "apply", "--filename", "-")
	s.expectAgreement([]string{"--runtime", s.casesRuntime(), "--container-runtime", "cri-o"})
}

func TestAClassThatIsInUseOnlyWarnsOfLostWritesUntilTheAdminAccepts(t *testing.T) {
	s := onKubernetes(t)
	s.create(&nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: "earlier"}, Handler: "kata-qemu-coco-dev-runtime-rs"})
	s.startManager()
	s.kubectl("", "apply", "--filename", s.casesRuntime())
	author, pod := s.author(), podcases.File("reports/unshared-volume/pod.yaml")
	awaitAnswer := func(isRefused bool) {
		s.Helper()
		s.await(func() error {
			said := author.apply(pod)
			isRight := len(said) == 1 && strings.Contains(said[0], "writes to records are lost") && strings.HasSuffix(said[0], refusalNotice) == isRefused
			return errors.Join(unless(isRight, "the API server says %q", said), sameSet("what check finds", s.ruled(pod), said))
		})
	}
	awaitAnswer(false)
	s.await(func() error {
		return mentions("the conditions", fmt.Sprint(s.runtime().Status.Conditions), v1beta1.ConditionUpdateAvailable, v1beta1.AnnotationUpdate+"=refuseLostWrites")
	})
	s.kubectl("", "annotate", "ccruntime", runtimeName, v1beta1.AnnotationUpdate+"=refuseLostWrites")
	awaitAnswer(true)
}

func TestCiliumsSocketLoadBalancerIsNamedEverywhere(t *testing.T) {
	const fix = "socketLB.hostNamespaceOnly=true"
	s := onKubernetes(t, cluster.Workers(1)...)
	config := podcases.File("reports/cilium-socket-lb/cluster.yaml")
	s.kubectl(config, "apply", "--filename", "-")
	t.Cleanup(func() {
		s.must(s.World.Client.Delete(context.Background(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "cilium-config"}}))
	})
	planned, _ := s.ccruntime("", "plan", "-f", s.casesRuntime(), "-o", "json")
	s.must(mentions("the plan", planned, fix))
	s.apply(kata())
	s.awaitInstalled("worker-0")
	s.must(mentions("the warnings", fmt.Sprint(s.runtime().Status.Warnings), "kube-system/cilium-config", fix))
	author, pod := s.author(), podcases.File("reports/host-kernel-features/host-pid.yaml")
	s.await(func() error { return mentions("the API server's answer", fmt.Sprint(author.apply(pod)), fix) })
	s.expectSet("what check finds", s.ruled(pod), author.apply(pod)...)
}

func TestANamespacesUserLearnsWhyAPodIsPendingAndAViewerSeesMore(t *testing.T) {
	s := onKubernetes(t, cluster.Workers(1)...)
	s.apply(kata())
	s.awaitInstalled("worker-0")
	name := metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "author"}
	subjects := []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: name.Name}}
	pod := annotatedPod(qemu)
	pod.Name, pod.Spec.NodeSelector = "web", map[string]string{"example.com/absent": "true"}
	// The stand-in for the controllers deletes a pod that has no node.
	pod.Finalizers = []string{"example.com/hold"}
	s.create(pod)
	t.Cleanup(func() {
		s.must(s.Client.Patch(context.Background(), pod, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))))
	})
	createUntilTheEnd := func(objects ...client.Object) {
		for _, object := range objects {
			s.create(object)
			t.Cleanup(func() { s.must(s.World.Client.Delete(context.Background(), object)) })
		}
	}
	createUntilTheEnd(
		&rbacv1.Role{ObjectMeta: name, Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"pods", "events"}, Verbs: []string{"get", "list"}}}},
		&rbacv1.RoleBinding{ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: name.Name}, Subjects: subjects})
	createUntilTheEnd(&corev1.Event{
		ObjectMeta: name, InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Type: corev1.EventTypeWarning, Reason: "FailedScheduling", Message: "0/1 nodes are available: 1 node(s) didn't match Pod's node affinity/selector.",
	})
	prints := func(stdin, command string, code int, words ...string) {
		s.Helper()
		s.await(func() error {
			output, got := s.ccruntime(stdin, append(strings.Fields(command), "--as", name.Name)...)
			return errors.Join(unless(got == code, "`%s` ended with %d: %s", command, got, output), mentions(command, output, words...))
		})
	}

	prints("", "check pod/web", 1, "Pod/web is Pending", "kata-qemu runs only on nodes", "ClusterRole ccruntime-viewer", "which nodes offer the class")
	prints("", "check pod/absent", 1, "namespace default has no pod absent")
	prints(podcases.File("reports/host-kernel-features/host-pid.yaml"), "check -f -", 1, "hostPID", "you may not list them")
	prints("", "status", 1, "forbidden")

	createUntilTheEnd(&rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: name.Name},
		RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "ccruntime-viewer"}, Subjects: subjects})
	prints("", "check pod web", 1, "fits 0 of 1 nodes", "does not match the pod's nodeSelector")
	prints("", "status --wait", 0, "Ready", "what the operator last reported")
	output, _ := s.ccruntime("", "check", "pod/web", "--as", name.Name)
	s.expect(!strings.Contains(output, "An admin"), "the role lacks a right:\n%s", output)
}
