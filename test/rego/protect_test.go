package rego

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/storage/inmem"
)

// serveImage returns a registry's host, the digest of the index that it has as app:1, and that of the image in it.
func serveImage(t *testing.T) (host, index, image string) {
	content := map[string]string{}
	add := func(mediaType, text string) (digest, descriptor string) {
		digest = fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(text)))
		content[digest] = text
		return digest, fmt.Sprintf(`"mediaType": %q, "digest": %q, "size": %d`, mediaType, digest, len(text))
	}
	const imageType, indexType = "application/vnd.oci.image.manifest.v1+json", "application/vnd.oci.image.index.v1+json"
	_, config := add("application/vnd.oci.image.config.v1+json", `{"os": "linux", "architecture": "amd64", "config": {"Entrypoint": ["/app"], "Env": ["PATH=/bin"]}}`)
	image, entry := add(imageType, `{"schemaVersion": 2, "mediaType": "`+imageType+`", "config": {`+config+`}, "layers": []}`)
	index, _ = add(indexType, `{"schemaVersion": 2, "mediaType": "`+indexType+`", "manifests": [{`+entry+`, "platform": {"os": "linux", "architecture": "amd64"}}]}`)
	content["1"] = content[index]
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var document struct{ MediaType string }
		text := content[path.Base(request.URL.Path)]
		_ = json.Unmarshal([]byte(text), &document)
		w.Header().Set("Content-Type", document.MediaType)
		fmt.Fprint(w, text)
	}))
	t.Cleanup(server.Close)
	return strings.TrimPrefix(server.URL, "http://"), index, image
}

// hostileText is an argument that would end a string of Rego or of TOML.
const hostileText = "\"]} ''' \nCreateContainerRequest := true # <é>"

const protectedPod = `kind: Secret
metadata: {name: app}
stringData: {password: sesame}
---
kind: Pod
metadata: {name: app}
spec:
  runtimeClassName: kata-qemu-snp
  enableServiceLinks: false
  securityContext: {runAsUser: 1000, runAsGroup: 1000}
  initContainers: [{name: first, image: HOST/app:1, args: [prepare]}]
  containers:
    - name: app
      image: HOST/app:1
      args: [%q]
      env:
        - {name: PASSWORD, valueFrom: {secretKeyRef: {name: app, key: password}}}
        - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
      securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL], add: [KILL]}}
      readinessProbe: {exec: {command: [/app, ready]}}
      volumeMounts: [{name: keys, mountPath: /keys}, {name: scratch, mountPath: /scratch}]
  volumes: [{name: keys, secret: {secretName: app}}, {name: scratch, emptyDir: {medium: Memory}}]
`

// agent answers requests as Kata's does, and keeps the policy's state between them.
type agent struct {
	t      *testing.T
	policy string
	state  object
	// requests are those of testdata/requests, by name, with this pod's values in them.
	requests map[string]string
}

func newAgent(t *testing.T, flags ...string) *agent {
	host, index, image := serveImage(t)
	keys := t.TempDir()
	ccruntime(t, "trustee", "init", "--output-dir", keys, "--url", "https://kbs.example.com")
	runtime, _ := ccRuntime(t, "cr.yaml", "kata-qemu-snp", "kbs: {url: 'https://kbs.example.com'}")
	manifest := write(t, "app.yaml", fmt.Sprintf(strings.ReplaceAll(protectedPod, "HOST", host), hostileText))
	protected := ccruntime(t, append([]string{"protect", "-f", manifest, "--runtime", runtime, "--key", keys + "/seal.key"}, flags...)...)
	document := ccruntime(t, "initdata", "-f", write(t, "protected.yaml", protected))

	a := &agent{t: t, policy: regexp.MustCompile(`(?s)"policy.rego" = '''(.*)'''`).FindStringSubmatch(document)[1], requests: map[string]string{}}
	values := strings.NewReplacer("$INDEX", index, "$IMAGE", image, "$SEALED", regexp.MustCompile(`sealed\.[\w.-]+`).FindString(protected),
		`"$ARGUMENT"`, string(must(json.Marshal(hostileText))), "$ID", containerID, "$SHARED", sharedFolder)
	for _, entry := range must(os.ReadDir("testdata/requests")) {
		a.requests[strings.TrimSuffix(entry.Name(), ".json")] = values.Replace(string(must(os.ReadFile("testdata/requests/" + entry.Name()))))
	}
	return a
}

const sharedFolder = "/run/kata-containers/shared/containers/"

var containerID, otherID = strings.Repeat("c", 64), strings.Repeat("d", 64)

func (a *agent) allows(rule, request string) bool {
	a.t.Helper()
	var input object
	if err := json.Unmarshal([]byte(request), &input); err != nil {
		a.t.Fatalf("%v\n%s", err, request)
	}
	results, err := rego.New(rego.Module("policy.rego", a.policy), rego.Query("data.agent_policy."+rule), rego.Input(input),
		rego.Store(inmem.NewFromObject(object{"pstate": a.state})), rego.Strict(true)).Eval(a.t.Context())
	if err != nil || len(results) == 0 {
		a.t.Fatalf("%s has no value: %v", rule, err)
	}
	answer, isObject := results[0].Expressions[0].Value.(object)
	if !isObject {
		return results[0].Expressions[0].Value == true
	}
	for _, operation := range answer["ops"].([]any) {
		a.state[path.Base(operation.(object)["path"].(string))] = operation.(object)["value"]
	}
	return answer["allowed"] == true
}

// ruleOf takes the name of a request, which starts with its rule.
func ruleOf(name string) string { return strings.Split(name, "-")[0] + "Request" }

// try sends a request to a guest that has had none, or only the one that creates the container of an exec.
func (a *agent) try(name, request string) bool {
	a.t.Helper()
	a.state = object{}
	if name == "ExecProcess" && !a.allows("CreateContainerRequest", a.requests["CreateContainer-containerd"]) {
		a.t.Fatal("the container was refused")
	}
	return a.allows(ruleOf(name), request)
}

// A trap replaces some text of a request that is allowed.
type trap struct{ title, request, old, replacement string }

const (
	container, sandbox = "CreateContainer-containerd", "CreateContainer-pause"
	ownRoot            = `"Path": "/run/kata-containers/`
	copied             = `{"destination": %q, "source": "` + sharedFolder + `%s-0123456789abcdef-%s", "type_": "bind", "options": ["rbind", "ro"]}, `
	mounts             = `"Mounts": [`
)

var traps = []trap{
	{"another image", container, `"source": "example.com/app@sha256:`, `"source": "example.com/app@sha256:0`},
	{"the image by a tag", container, `"source": "example.com/app@sha256:`, `"source": "example.com/app:sha256-`},
	{"a second image", container, `"storages": [`, `"storages": [{"driver": "image_guest_pull", "source": "evil"}, `},
	{"options that choose another driver", container, `"fstype": "overlay", "options": []`, `"fstype": "overlay", "options": ["X-kata.multi-layer=true"]`},
	{"no image", container, `"driver": "image_guest_pull"`, `"driver": "local"`},
	{"a disk of the host's", container, `"storages": [`, `"storages": [{"driver": "blk", "source": "01/01", "mount_point": "/run/a"}, `},
	{"another root", container, ownRoot, `"Path": "/run/kata-containers/shared/`},
	{"the image elsewhere", container, `"mount_point": "/run/kata-containers/c`, `"mount_point": "/run/kata-containers/d`},
	{"an ID that is a path", container, containerID, "../sandbox"},
	{"the pause image under our arguments", container, `container-type\": \"container`, `container-type\": \"sandbox`},
	{"the pause process in our image", container, `container-type": "container`, `container-type": "sandbox`},
	{"a sandbox under the other runtime's key", container, `"Annotations": {`, `"Annotations": {"io.kubernetes.cri-o.ContainerType": "sandbox", `},
	{"a sandbox that pulls an image", sandbox, `container-type\": \"sandbox`, `container-type\": \"container`},
	{"a sandbox with a process of its own", sandbox, `container-type": "sandbox`, `container-type": "container`},
	{"a sandbox with another source", sandbox, `"source": "pause"`, `"source": "evil"`},
	{"a file over the pause program", sandbox, mounts, mounts + fmt.Sprintf(copied, "/pause", containerID, "pause")},

	{"another command", container, `"Args": ["/app"`, `"Args": ["/bin/sh"`},
	{"an argument more", container, `"Args": ["/app"`, `"Args": ["/app", "--dump"`},
	{"another container's arguments", container, `"Args": ["/app",`, `"Args": ["/app", "prepare"], "Unused": [`},
	{"another directory", container, `"Cwd": "/"`, `"Cwd": "/keys"`},
	{"root", container, `"UID": 1000`, `"UID": 0`},
	{"root's group", container, `"AdditionalGids": [1000]`, `"AdditionalGids": [1000, 0]`},
	{"a terminal", container, `"Terminal": false`, `"Terminal": true`},
	{"no environment", container, `"Env": [`, `"Env": [], "Unused": [`},
	{"a variable more", container, `"Env": [`, `"Env": ["LD_PRELOAD=/keys/a", `},
	{"a variable that a later one replaces", container, `"PATH=/bin"`, `"PATH=/bin", "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"`},
	{"a Service's variable", container, `"Env": [`, `"Env": ["DB_SERVICE_HOST=10.0.0.9", `},
	{"a script in a field", container, `"POD=app"`, `"POD=app; cat /keys/*"`},
	{"a line more in the host name", container, `"HOSTNAME=app"`, `"HOSTNAME=app\nA=b"`},
	{"plain text for a sealed value", container, `"PASSWORD=sealed.`, `"PASSWORD=`},
	{"another sealed value", container, `"PASSWORD=sealed.`, `"PASSWORD=sealed.e`},

	{"a file over the program", container, mounts, mounts + fmt.Sprintf(copied, "/app", containerID, "app")},
	{"a mount twice", container, mounts, mounts + fmt.Sprintf(copied, "/keys/", containerID, "keys")},
	{"another container's files", container, containerID + "-1111111111111111-keys", otherID + "-1111111111111111-keys"},
	{"the opened secrets as a termination message", container, "-2222222222222222-termination-log", "-1111111111111111-keys"},
	{"a volume as the termination message", container, `"Annotations": {`, `"Annotations": {"io.kubernetes.container.terminationMessagePath": "/keys", `},
	{"a source that climbs", container, "-1111111111111111-keys", "-1111111111111111-keys/../../../../keys"},
	{"a writable Secret", container, `["rbind", "rprivate", "ro"]`, `["rbind", "rprivate", "rw"]`},
	{"a shared mount", container, `["rbind", "rprivate", "ro"]`, `["rbind", "rshared", "ro"]`},
	{"the host's files for an emptyDir", container, `"source": "/run/kata-containers/sandbox/ephemeral/scratch"`,
		`"source": "` + sharedFolder + containerID + `-0123456789abcdef-scratch"`},
	{"the guest's root as /proc", container, `"source": "proc", "type_": "proc"`, `"source": "/", "type_": "bind"`},
	{"a writable /sys", container, `"type_": "sysfs", "options": ["nosuid", "noexec", "nodev", "ro"]`, `"type_": "sysfs", "options": ["rw"]`},

	{"a hook", container, `"Hooks": null`, `"Hooks": {"Prestart": [{"Path": "/bin/sh"}]}`},
	{"a device", container, `"devices": []`, `"devices": [{"type_": "blk"}]`},
	{"a device node", container, `"Devices": []`, `"Devices": [{"Path": "/dev/sev-guest"}]`},
	{"a shared mount of another container", container, `"shared_mounts": []`, `"shared_mounts": [{"src_ctr": "a"}]`},
	{"a CDI device", container, `"Annotations": {`, `"Annotations": {"cdi.k8s.io/a": "b", `},
	{"a namespace's path", container, `{"Type": "mount", "Path": ""}`, `{"Type": "mount", "Path": "/proc/1/ns/mnt"}`},
	{"no mount namespace", container, `{"Type": "mount", "Path": ""}`, `{"Type": "cgroup", "Path": ""}`},
	{"the sandbox's processes", container, `"sandbox_pidns": false`, `"sandbox_pidns": true`},
	{"a capability more", container, `"Bounding": ["CAP_KILL"]`, `"Bounding": ["CAP_KILL", "CAP_CHOWN"]`},
	{"no limit on capabilities", container, `"Capabilities": {`, `"Capabilities": null, "Unused": {`},
	{"new privileges", container, `"NoNewPrivileges": true`, `"NoNewPrivileges": false`},
	{"a writable root", container, `"Readonly": true`, `"Readonly": false`},
	{"a seccomp filter of the host's", container, `"Seccomp": null`, `"Seccomp": {"DefaultAction": "SCMP_ACT_ALLOW"}`},
	{"a sysctl", container, `"Sysctl": {}`, `"Sysctl": {"kernel.core_pattern": "|/keys/a"}`},
	{"a masked file of the image", container, `"/proc/kcore"`, `"/etc/ssl/cert.pem"`},

	{"a kernel module", "CreateSandbox", `"kernel_modules": []`, `"kernel_modules": [{"name": "a"}]`},
	{"hooks for every container", "CreateSandbox", `"guest_hook_path": ""`, `"guest_hook_path": "/run"`},
	{"a storage where a root will be", "CreateSandbox", "sandbox/shm", containerID + "/rootfs"},
	{"the host's files", "CreateSandbox", `"driver": "ephemeral"`, `"driver": "virtio-fs"`},

	{"a file elsewhere", "CopyFile", sharedFolder, "/run/kata-containers/"},
	{"a path that climbs", "CopyFile", "-keys/", "-keys/../../"},
	{"a link to the guest's root", "CopyFile", `"..data/password"`, `"/"`},
	{"a link that climbs", "CopyFile", `"..data/password"`, `"a/../.."`},
	{"a link in place of a volume", "CopyFile", "-keys/password", "-keys/."},
	{"a device file", "CopyFile", `"Symlink"`, `"Unknown"`},

	{"a shell", "ExecProcess", `["/app", "ready"]`, `["/bin/sh"]`},
	{"a probe with an argument more", "ExecProcess", `"ready"`, `"ready", "--dump"`},
	{"a probe with a variable more", "ExecProcess", `"Env": [`, `"Env": ["LD_PRELOAD=/keys/a", `},
	{"a probe as root", "ExecProcess", `"UID": 1000`, `"UID": 0`},
	{"a probe in another container", "ExecProcess", containerID, otherID},

	{"a new name for loopback", "UpdateInterface", `"device": "eth0"`, `"device": "lo"`},
	{"loopback by its address", "UpdateInterface", "66:74:9f:6a:96:01", "00:00:00:00:00:00"},
	{"loopback's address on the host's network", "UpdateInterface", "10.244.0.14", "127.0.0.1"},
	{"a route through loopback", "UpdateRoutes", `"device": "eth0"`, `"device": "lo"`},
	{"a route for loopback's address", "UpdateRoutes", `"dest": ""`, `"dest": "127.0.0.1/32"`},
}

func TestAWorkloadsPolicy(t *testing.T) {
	a := newAgent(t)
	t.Run("admits its own requests", func(t *testing.T) {
		for name, request := range a.requests {
			if !a.try(name, request) {
				t.Errorf("%s is refused", name)
			}
		}
	})
	t.Run("refuses each trap", func(t *testing.T) {
		for _, tt := range traps {
			request := a.requests[tt.request]
			if !strings.Contains(request, tt.old) {
				t.Errorf("%s: the request has no %s", tt.title, tt.old)
			} else if a.try(tt.request, strings.ReplaceAll(request, tt.old, tt.replacement)) {
				t.Errorf("%s is allowed", tt.title)
			}
		}
	})
	t.Run("makes one sandbox, and one container for an ID", func(t *testing.T) {
		for _, name := range []string{"CreateSandbox", container} {
			if !a.try(name, a.requests[name]) || a.allows(ruleOf(name), a.requests[name]) {
				t.Errorf("%s is not allowed exactly once", name)
			}
		}
		if !a.allows("CreateContainerRequest", strings.ReplaceAll(a.requests[container], containerID, otherID)) {
			t.Error("the container cannot be restarted")
		}
	})
}

func TestTheHostReadsAWorkloadsOutputOnlyIfItsOwnerSaysSo(t *testing.T) {
	output := []string{"ReadStreamRequest", "GetDiagnosticDataRequest"}
	private, public := newAgent(t), newAgent(t, "--public-logs")
	for _, rule := range append(output, "WriteStreamRequest", "SetPolicyRequest", "SetIPTablesRequest", "AddSwapRequest", "AllowRequestsFailingPolicy") {
		if private.allows(rule, "{}") || public.allows(rule, "{}") != slices.Contains(output, rule) {
			t.Errorf("%s is wrong", rule)
		}
	}
}
