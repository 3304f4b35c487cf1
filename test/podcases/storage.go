package podcases

import (
	"fmt"
	"slices"
)

const (
	mountsData = "volumeMounts: [{name: data, mountPath: /data}]"
	claim      = "{name: data, persistentVolumeClaim: {claimName: data}}"
	accept     = "ccruntime.confidentialcontainers.org/accept-lost-writes: "
	lost       = "writes to data are lost"
)

func storage() []Case { return slices.Concat(lostWrites(), workloads(), emptyDirs(), hostPaths()) }

func mounting(class, source string) pod {
	return pod{class: class, container: mountsData, volumes: "{name: data, " + source + "}"}
}

func lostWrites() []Case {
	const (
		pvc     = "persistentVolumeClaim: {claimName: data}"
		scratch = "ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}"
	)
	two := pod{
		class: confidential, container: "volumeMounts: [{name: data, mountPath: /a}, {name: logs, mountPath: /b}]",
		volumes: claim + ", {name: logs, persistentVolumeClaim: {claimName: logs}}",
	}
	accepting := func(names string) pod {
		accepted := two
		accepted.annotations = accept + names
		return accepted
	}
	return []Case{
		mounting("kata", pvc).is(no, "a claim under the alias", lost),
		mounting("kata-fc", pvc).is(no, "a claim under Firecracker", lost),
		mounting("kata-remote", pvc).is(no, "a claim in a peer pod", lost),
		mounting("kata-shared", pvc).is(yes, "a claim where kataConfig shares files", ""),
		mounting(confidential, "nfs: {server: nfs.example.com, path: /a}").is(no, "NFS", lost),
		mounting(confidential, "csi: {driver: gcsfuse.csi.storage.gke.io}").is(no, "an inline CSI volume", lost),
		mounting(confidential, "hostPath: {path: /var/data}").is(no, "a directory of the node", lost),
		mounting(confidential, "csi: {driver: secrets-store.csi.k8s.io, readOnly: true}").is(yes, "a read-only CSI volume", "copy of data"),
		mounting(confidential, "persistentVolumeClaim: {claimName: data, readOnly: true}").is(yes, "a read-only claim", "copy of data"),
		mounting(confidential, scratch).is(no, "an ephemeral claim", "never reach the claim"),
		mounting(confidential, "secret: {secretName: a}").is(yes, "a Secret", ""),
		pod{class: confidential, container: mountsData, volumes: "{name: data}"}.is(yes, "a volume with no source", ""),
		pod{class: confidential, volumes: claim}.is(yes, "a claim that nothing mounts", ""),
		pod{class: confidential, container: "volumeMounts: [{name: data, mountPath: /a, readOnly: true}]", volumes: claim}.
			is(yes, "a read-only mount", "copy of data"),
		pod{
			class: confidential, container: "volumeMounts: [{name: data, mountPath: /a, readOnly: true}]", volumes: claim,
			spec: "initContainers: [" + other("fill", mountsData) + "]",
		}.is(no, "a claim that only an init container writes", lost),
		two.is(no, "two claims", "writes to data, logs are lost"),
		accepting("logs").is(no, "one of two accepted", lost),
		accepting("'logs, data'").is(yes, "both accepted", ""),
		accepting("'true'").is(yes, "all accepted", ""),
		accepting("'false'").is(no, "none accepted", "data, logs"),
		pod{class: "kata-remote", container: "volumeDevices: [{name: data, devicePath: /dev/a}]", volumes: claim}.
			is(no, "a raw disk in a peer pod", "runs elsewhere"),
		large(64, 256).is(no, "a very large pod", "writes to claim-0 and 127 more are lost"),
	}
}

// large is a pod whose containers each mount 16 of its claims and emptyDirs, and have limits.
// The warning of its hostIPC shows that the API server has stayed within its cost limit.
func large(containers, volumes int) pod {
	p := pod{class: confidential, spec: "hostIPC: true"}
	for i := range volumes / 2 {
		p.volumes = list(p.volumes, fmt.Sprintf("{name: claim-%d, persistentVolumeClaim: {claimName: c%[1]d}}, {name: dir-%[1]d, emptyDir: {}}", i))
	}
	for i := range containers {
		var mounts string
		for j := range 8 {
			mounts = list(mounts, fmt.Sprintf("{name: claim-%d, mountPath: /c%[1]d}, {name: dir-%[1]d, mountPath: /d%[1]d, subPath: p%d}", (8*i+j)%(volumes/2), i))
		}
		p.others = list(p.others, other(fmt.Sprint("c", i), "resources: {limits: {cpu: 1, memory: 1Gi}}, volumeMounts: ["+mounts+"]"))
	}
	return p
}

func workloads() (cases []Case) {
	const selects = "selector: {matchLabels: {app: app}}, %s"
	writer := mounting(confidential, "persistentVolumeClaim: {claimName: data}")
	once := writer
	once.spec = "restartPolicy: Never"
	const claims = selects + ", serviceName: app, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]"
	for _, workload := range [][2]string{
		{"a Deployment", writer.in("apps/v1", "Deployment", selects)},
		{"a ReplicaSet", writer.in("apps/v1", "ReplicaSet", selects)},
		{"a DaemonSet", writer.in("apps/v1", "DaemonSet", selects)},
		{"a ReplicationController", writer.in("v1", "ReplicationController", "%s")},
		{"a Job", once.in("batch/v1", "Job", "%s")},
		{"a CronJob", once.in("batch/v1", "CronJob", "schedule: '@daily', jobTemplate: {spec: {%s}}")},
		{"a StatefulSet's claim template", pod{class: confidential, container: mountsData}.in("apps/v1", "StatefulSet", claims)},
		{"a claim template over an emptyDir", mounting(confidential, "emptyDir: {}").in("apps/v1", "StatefulSet", claims)},
	} {
		cases = append(cases, Case{Name: workload[0], Manifest: workload[1], Answer: no, Words: lost})
	}
	weak := pod{class: plain, annotations: "io.katacontainers.config.runtime.disable_new_netns: 'true'"}
	return append(cases,
		weak.is(no, "an annotation that weakens the sandbox", "does not allow the annotation"),
		Case{Name: "the same in a Deployment", Manifest: weak.in("apps/v1", "Deployment", selects), Answer: no, Words: "The API server refuses such a pod"},
		pod{class: plain, annotations: "io.katacontainers.config.runtime.disable_guest_seccomp: 'true'"}.is(yes, "one that the class allows", ""),
		pod{class: plain, annotations: "io.katacontainers.config_path: /a"}.is(no, "another configuration", "make a class"))
}

func emptyDirs() []Case {
	const split = "the emptyDir data lives in the guest"
	sharing := func(class, emptyDir, first, second string) pod {
		mount := func(part string) string { return "volumeMounts: [{" + list("name: data, mountPath: /a", part) + "}]" }
		return pod{class: class, container: mount(first), others: other("b", mount(second)), volumes: "{name: data, emptyDir: {" + emptyDir + "}}"}
	}
	return []Case{
		sharing(confidential, "", "subPath: a", "subPath: a/b").is(no, "two subPaths that overlap", split),
		sharing(confidential, "", "subPath: a", "subPath: b").is(yes, "two subPaths that do not", ""),
		sharing(confidential, "", "", "subPathExpr: $(NAME)").is(no, "a subPathExpr", split),
		sharing(confidential, "", "", "").is(yes, "a whole emptyDir", ""),
		sharing(plain, "", "", "subPath: a").is(yes, "a subPath of an emptyDir on the host", ""),
		sharing(plain, "medium: Memory", "", "subPath: a").is(no, "a subPath of one in memory", split),
		sharing("kata-guest-dirs", "", "", "subPath: a").is(no, "a subPath where kataConfig keeps them in the guest", split),
		sharing("kata-guest-dirs", "", "subPath: a", "subPath: a").is(yes, "two subPaths that are both on the host", ""),
		mounting(confidential, "emptyDir: {sizeLimit: 100Mi}").is(unknown, "a small limit on a disk of its own", "may evict"),
		mounting(confidential, "emptyDir: {sizeLimit: 20Gi}").is(yes, "a large one", ""),
		mounting(confidential, "emptyDir: {sizeLimit: 100Mi, medium: Memory}").is(yes, "a small limit in memory", ""),
		mounting("kata-guest-dirs", "emptyDir: {sizeLimit: 100Mi}").is(yes, "a limit in the guest", "may not see how full"),
	}
}

func hostPaths() []Case {
	at := func(fields string) pod {
		return pod{class: plain, container: "volumeMounts: [{name: data, " + fields + "}]", volumes: "{name: data, hostPath: {path: /var/data}}"}
	}
	return []Case{
		mounting(plain, "hostPath: {path: /var/data}").is(yes, "a shared directory of the node", ""),
		mounting(plain, "hostPath: {path: /sys/fs/cgroup}").is(no, "the node's /sys", "guest's kernel"),
		mounting(plain, "hostPath: {path: /system}").is(yes, "a directory that only starts like it", ""),
		mounting(plain, "hostPath: {path: /dev/kvm}").is(unknown, "a device of the node", "guest's device"),
		mounting(confidential, "hostPath: {path: /dev/sdb, type: BlockDevice}").is(yes, "a disk of the node", ""),
		mounting(plain, "hostPath: {path: /var/run/docker.sock}").is(no, "a socket by its name", "Unix socket"),
		mounting(plain, "hostPath: {path: /run/agent, type: Socket}").is(no, "a socket by its type", "Unix socket"),
		at("mountPath: /a, mountPropagation: HostToContainer").is(no, "mount propagation", "do not pass"),
		at("mountPath: /proc/sys").is(no, "a mount under /proc", "refuses to mount data"),
		at("mountPath: /proc/meminfo").is(yes, "one that the agent allows", ""),
	}
}
