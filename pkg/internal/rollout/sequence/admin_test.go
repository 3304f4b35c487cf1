package sequence

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/standin/mco"
	"github.com/ccruntime/ccruntime/test/standin/memory"
)

const archivedAccount = "cc-operator-controller-manager"

// admin makes a person's move, which takes a second. The log marks it with ">".
func (s *scene) admin(title string, move func()) {
	s.Helper()
	s.do("> "+title, func() {
		s.world.Wait(time.Second)
		move()
	})
}

func (s *scene) create(name string, changes ...change) {
	s.Helper()
	s.admin("create CcRuntime "+name, func() { s.must(s.world.Create(newRuntime(name, changes...))) })
}

// install creates CcRuntime kata, waits until it is Ready, and starts the counts again.
func (s *scene) install(changes ...change) {
	s.Helper()
	// Letting the cluster run ahead of the manager takes far fewer passes.
	s.manual = true
	s.create("kata", changes...)
	s.await(func() error { return unless(isReady(s.runtime("kata")), "kata is not Ready") })
	s.manual = false
	s.forgetDisruptions()
}

// restartManager starts a manager that remembers nothing.
func (s *scene) restartManager(installerImage string) {
	s.Helper()
	s.admin("restart the manager with "+installerImage, func() { s.manager = newManager(s.world, installerImage) })
}

func (s *scene) add(object client.Object) {
	s.Helper()
	s.admin("create "+memory.KindOf(object)+" "+object.GetName(), func() { s.must(s.world.Create(object)) })
}

// deleteEvery deletes all objects of a kind that are in the operator's namespace.
func deleteEvery[T client.Object](s *scene) {
	s.Helper()
	var kind T
	s.admin("delete every "+memory.KindOf(kind)+" of ours", func() {
		for _, object := range memory.All[T](s.world) {
			if object.GetNamespace() == namespace {
				s.must(s.world.Delete(object))
			}
		}
	})
}

func (s *scene) edit(name, what string, changes ...change) {
	s.Helper()
	s.admin("edit "+name+": "+what, func() {
		for _, apply := range changes {
			memory.Edit[*v1beta1.CcRuntime](s.world, name, apply)
		}
	})
}

func (s *scene) delete(object client.Object) {
	s.Helper()
	s.admin("delete "+memory.KindOf(object)+" "+object.GetName(), func() { s.must(s.world.Delete(object)) })
}

// assign gives a node to a team, or with an empty team to none.
func (s *scene) assign(node, team string) {
	s.Helper()
	s.admin(fmt.Sprintf("label %s with team %q", node, team), func() {
		memory.Edit(s.world, node, func(node *corev1.Node) {
			node.Labels[teamLabel] = team
			if team == "" {
				delete(node.Labels, teamLabel)
			}
		})
	})
}

// runAdaptor starts or stops the peer-pods adaptor on a node.
func (s *scene) runAdaptor(node string, runs bool) {
	s.Helper()
	s.admin(fmt.Sprintf("the peer-pods adaptor runs on %s: %t", node, runs), func() {
		memory.Edit(s.world, node, func(node *corev1.Node) {
			node.Status.Capacity = nil
			if runs {
				node.Status.Capacity = corev1.ResourceList{"kata.peerpods.io/vm": resource.MustParse("10")}
			}
		})
	})
}

func (s *scene) join(node, team string) {
	s.Helper()
	s.admin(fmt.Sprintf("add %s for team %q", node, team), func() {
		s.world.Join(node, workerLabels(team))
		s.world.Host(node).Model.BreakShim(payloadBroken, "")
	})
}

// addNode adds a node before the story begins. Each label is key=value.
func (s *scene) addNode(name string, nodeLabels ...string) {
	s.Helper()
	parsed, err := labels.ConvertSelectorToLabelsMap(strings.Join(nodeLabels, ","))
	s.must(err)
	s.asBackground(func() { s.world.Join(name, parsed) })
}

// addPool adds a custom pool whose nodes differ from workers, before the story begins.
func (s *scene) addPool(role string) {
	s.Helper()
	s.asBackground(func() {
		s.must(s.world.Create(mco.NewConfig("50-"+role, role, map[string]string{"/etc/" + role: role})))
		s.must(s.world.Create(mco.NewPool(role)))
	})
}

func (s *scene) setTaints(node string, taints ...corev1.Taint) {
	memory.Edit(s.world, node, func(node *corev1.Node) { node.Spec.Taints = taints })
}

func (s *scene) scrap(node string) {
	s.Helper()
	s.admin("scrap "+node, func() { s.world.Leave(node) })
}

func (s *scene) powerOff(node string) {
	s.Helper()
	s.admin("power off "+node, func() { s.world.PowerOff(node) })
}

func (s *scene) powerOn(node string) {
	s.Helper()
	s.admin("power on "+node, func() { s.world.PowerOn(node) })
}

var annotateCommand = regexp.MustCompile("`(?:oc|kubectl) annotate ccruntime (\\S+) ([^=]+)=(.+?) --overwrite`")

// follow runs the annotate command in a CcRuntime's message.
func (s *scene) follow(name string) {
	s.Helper()
	s.runCommandIn(s.message(name))
}

func (s *scene) runCommandIn(message string) {
	s.Helper()
	command := annotateCommand.FindStringSubmatch(message)
	if command == nil {
		s.Fatalf("there is no command in %q", message)
	}
	s.edit(command[1], "run the command in its message", annotated(command[2], strings.ReplaceAll(command[3], "$(date +%s)", fmt.Sprint(s.world.Now().Unix()))))
}

// complain writes the Event with which a kubelet says that it could not start a user's pod.
func (s *scene) complain(node, message string, at time.Time) {
	s.Helper()
	s.admin("an Event says of "+node+": "+message, func() {
		s.must(s.world.Create(&corev1.Event{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: fmt.Sprint("complaint-", s.world.Now().Unix())},
			Type:       corev1.EventTypeWarning, Reason: "FailedCreatePodSandBox", Message: message,
			Source: corev1.EventSource{Host: node}, LastTimestamp: metav1.NewTime(at),
		}))
	})
}

// record returns the ConfigMap in which CcRuntime kata keeps its revisions, or nil.
func (s *scene) record() *corev1.ConfigMap {
	return cmp.Or(memory.Find[*corev1.ConfigMap](s.world, "ccruntime-kata-machineconfig"), memory.Find[*corev1.ConfigMap](s.world, "ccruntime-kata-daemonset"))
}

// canSchedule reports whether the scheduler would put a pod of the class on the node.
func (s *scene) canSchedule(className string, node *corev1.Node) bool {
	return isSchedulable(memory.Find[*nodev1.RuntimeClass](s.world, className), node)
}

// giveTDX gives nodes the hardware, and with it the fault of payloadBreaksTDX.
func (s *scene) giveTDX(nodes ...string) {
	for _, node := range nodes {
		model := s.world.Host(node).Model
		model.TEEs = []string{"tdx"}
		model.BreakShim(payloadBreaksTDX, tdx)
	}
}

// obstacle keeps every canary from running.
type obstacle struct {
	name string
	// cause is what the cluster says of a canary that it turns away.
	cause string
	// byKubelet is false if it is the API server that does so.
	byKubelet bool
}

var (
	quota     = obstacle{name: "a quota", cause: "exceeded quota"}
	obstacles = []obstacle{
		quota,
		{name: "a policy", cause: "denied the request"},
		{name: "full nodes", cause: "OutOfmemory", byKubelet: true},
	}
)

func (s *scene) blockCanaries(with obstacle) {
	s.Helper()
	s.invariants.exposure.canariesBlocked = true
	s.admin("block canaries with "+with.name, func() {
		if with.byKubelet {
			s.fillNodes(true)
			return
		}
		s.world.Policy = func(write memory.Write) error {
			return unless(!isCanary(write) || write.Verb() != "create", "%s", with.cause)
		}
	})
}

func (s *scene) unblockCanaries() {
	s.Helper()
	s.admin("let canaries run", func() {
		s.world.Policy = nil
		s.fillNodes(false)
	})
}

func (s *scene) fillNodes(full bool) {
	for _, node := range s.nodes() {
		s.world.Host(node.Name).Full = full
	}
}

// runPod binds a user's pod to a node.
func (s *scene) runPod(name, class, node string) *corev1.Pod {
	s.Helper()
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name},
		Spec:       corev1.PodSpec{NodeName: node, RuntimeClassName: &class, Containers: []corev1.Container{{Name: "app", Image: "registry.example/app:1"}}},
	}
	s.admin(fmt.Sprintf("run pod %s of class %s on %s", name, class, node), func() { s.must(s.world.Create(pod)) })
	return pod
}

// layOutArchivedOperator leaves what the archived operator would, once it has installed
// CcRuntime kata on every worker. Its pods restart the runtime when they stop, if their account exists.
func (s *scene) layOutArchivedOperator() {
	s.Helper()
	s.layOutArchivedOperatorIn(namespace)
}

func (s *scene) layOutArchivedOperatorIn(namespace string, changes ...change) {
	s.Helper()
	const daemonSet = "cc-operator-daemon-install"
	cr, podLabels := newRuntime("kata"), map[string]string{"name": daemonSet}
	cr.Finalizers = []string{"runtimeconfig.confidentialcontainers.org/finalizer"}
	for _, apply := range changes {
		apply(cr)
	}
	s.admin("the archived operator has installed CcRuntime kata", func() {
		s.must(s.world.Create(cr))
		for _, object := range []client.Object{
			&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: archivedAccount}},
			&rbacv1.ClusterRoleBinding{
				ObjectMeta: metav1.ObjectMeta{Name: "cc-operator-manager-rolebinding"},
				Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: archivedAccount}},
			},
			&nodev1.RuntimeClass{
				ObjectMeta: metav1.ObjectMeta{Name: qemu}, Handler: qemu,
				Scheduling: &nodev1.Scheduling{NodeSelector: map[string]string{kataDoneLabel: "true"}},
			},
			&appsv1.DaemonSet{
				ObjectMeta: metav1.ObjectMeta{
					Namespace: namespace, Name: daemonSet,
					OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(s.runtime("kata"), v1beta1.GroupVersion.WithKind(v1beta1.Kind))},
				},
				Spec: appsv1.DaemonSetSpec{Selector: &metav1.LabelSelector{MatchLabels: podLabels}, Template: corev1.PodTemplateSpec{
					ObjectMeta: metav1.ObjectMeta{Labels: podLabels},
					Spec: corev1.PodSpec{
						ServiceAccountName: archivedAccount, NodeSelector: map[string]string{workerLabel: ""},
						Containers: []corev1.Container{{
							Name: "cc-runtime-install-pod", Image: payloadV1,
							Lifecycle: &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{"kata-deploy.sh", "reset"}}}},
						}},
					},
				}},
			},
		} {
			s.must(s.world.Create(object))
		}
		for _, node := range s.nodes() {
			if selects(cr, node.Labels) {
				s.world.InstallByHand(node.Name, qemu)
				memory.Edit(s.world, node.Name, func(node *corev1.Node) {
					node.Labels[kataDoneLabel], node.Labels["confidentialcontainers.org/preinstall"] = "true", "done"
				})
			}
		}
	})
	s.settle()
}

// retireArchivedOperator is the admin's part of a takeover. It does nothing the second time.
func (s *scene) retireArchivedOperator() {
	s.Helper()
	if account := memory.Find[*corev1.ServiceAccount](s.world, archivedAccount); account != nil {
		s.delete(account)
	}
}
