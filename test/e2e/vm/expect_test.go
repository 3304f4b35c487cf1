//go:build e2e && linux

package vm_test

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-cmp/cmp"

	"github.com/ccruntime/ccruntime/test/controlplane"
)

const (
	dropIn           = "/etc/crio/crio.conf.d/50-ccruntime.conf"
	relabelledByUser = "/opt/kata/bin/kata-monitor"
)

func (n *node) expectHandlers(classes ...string) {
	n.t.Helper()
	want := []string{"runc"}
	for _, class := range classes {
		want = append(want, class, class+"-next")
	}
	slices.Sort(want)
	if got := strings.Fields(n.Run("crio -root / -handlers")); !slices.Equal(got, want) {
		n.t.Fatalf("CRI-O lists %q, want %q", got, want)
	}
}

func (n *node) property(unit, name string) string {
	return n.Run("systemctl show --value -p " + name + " " + unit)
}

// expectInstalledAtBoot checks that CRI-O had the handlers from its first start.
func (n *node) expectInstalledAtBoot(r release) {
	n.t.Helper()
	if state := n.property("ccruntime-install", "ActiveState"); state != "active" {
		n.t.Fatalf("the boot unit is %s", state)
	}
	wiped, began := n.moment("crio-wipe", "ExecMainExit"), n.moment("ccruntime-install", "ExecMainStart")
	installed, started := n.moment("ccruntime-install", "ExecMainExit"), n.moment("crio", "ExecMainStart")
	if wiped == 0 || !slices.IsSorted([]int{wiped, began, installed, started}) {
		n.t.Errorf("out of order: wipe ended at %d, the install ran from %d to %d, CRI-O started at %d", wiped, began, installed, started)
	}
	n.expectCRIOStarts(1)
	n.expectInstalled(r)
}

func (n *node) moment(unit, event string) int {
	return must(strconv.Atoi(n.property(unit, event+"TimestampMonotonic")))
}

func (n *node) expectCRIOStarts(want int) {
	n.t.Helper()
	n.Run("journalctl --sync")
	if log := n.Run("journalctl -b -t crio -o cat"); strings.Count(log, "serving handlers") != want {
		n.t.Errorf("CRI-O should have started %d times:\n%s", want, log)
	}
}

func (n *node) expectInstalled(r release) {
	n.t.Helper()
	n.expectHandlers(r.classes...)
	if got := n.Run("getenforce; readlink /opt"); got != "Enforcing\nvar/opt" {
		n.t.Fatalf("the machine is no longer like RHCOS: %s", got)
	}
	if got, want := n.Run("/opt/kata/bin/containerd-shim-kata-v2"), "containerd-shim-kata-v2 "+r.version; got != want {
		n.t.Errorf("the shim says %q, want %q", got, want)
	}
	n.expectLabels(n.namedPaths(r))
	n.Run("test ! -e /var/lib/ccruntime/boot-error; ! grep /var/lib/containers/storage/overlay/ /proc/mounts")
	// The VM has no KVM, so verify finds no class ready, but it must find nothing else amiss.
	verified := n.result("/var/lib/ccruntime/bin/ccruntime-node verify")
	for _, class := range verified.Classes {
		if class.Reason != "NoKVM" && class.Reason != "NoTEE" {
			n.t.Errorf("verify says %q of %s", class.Reason, class.Name)
		}
	}
	if len(verified.Classes) != len(r.classes) {
		n.t.Errorf("verify lists %v, want %q", verified.Classes, r.classes)
	}
	n.step("installed " + r.version)
}

var namedPath = regexp.MustCompile(`(?m)^([^#\n]*?) *= *\[?["'](/opt/kata/[^"']+)["']`)

// namedPaths lists the files that the drop-in and its Kata configurations name.
func (n *node) namedPaths(r release) (programsAndData []string) {
	n.t.Helper()
	var configs []string
	for _, match := range namedPath.FindAllStringSubmatch(n.Run("cat "+dropIn), -1) {
		if path.Ext(match[2]) == ".toml" {
			configs = append(configs, match[2])
		} else {
			programsAndData = append(programsAndData, match[2])
		}
	}
	if len(configs) != 2*len(r.classes) {
		n.t.Fatalf("the drop-in names the configurations %q for the classes %q", configs, r.classes)
	}
	for _, config := range configs {
		// A drop-in's value replaces the configuration's.
		byKey := map[string]string{}
		for _, match := range namedPath.FindAllStringSubmatch(n.Run("shopt -s nullglob; config=$(realpath "+config+"); cat $config ${config%/*}/config.d/*"), -1) {
			byKey[match[1]] = match[2]
		}
		programsAndData = slices.AppendSeq(programsAndData, maps.Values(byKey))
	}
	slices.Sort(programsAndData)
	return slices.Compact(programsAndData)
}

// expectLabels checks that the files exist with their types, and that the
// policy, not just a chcon, gives them those.
func (n *node) expectLabels(files []string) {
	n.t.Helper()
	for _, kind := range []string{"containerd-shim-kata-v2", "qemu-system-x86_64", "virtiofsd", `\.fd`, "vmlinu|override-kernel"} {
		if !slices.ContainsFunc(files, regexp.MustCompile(kind).MatchString) {
			n.t.Fatalf("no %s among the files to check: %q", kind, files)
		}
	}
	want := map[string]string{
		relabelledByUser: "bin_t", "/var/lib/ccruntime/bin/ccruntime-node": "bin_t",
		"/opt/kata/share/kata-qemu/qemu/bios.bin": "qemu_exec_t",
	}
	for _, file := range files {
		want[file] = "qemu_exec_t"
	}
	for _, when := range []string{"true", "restorecon -R /opt/kata", "restorecon -RF /var/opt"} {
		got, script := map[string]string{}, when+"; stat -L -c '%n:%C'"
		for file := range want {
			script += " " + file
		}
		for line := range strings.Lines(n.Run(script)) {
			fields := strings.Split(line, ":")
			got[fields[0]] = fields[3]
		}
		if diff := cmp.Diff(want, got); diff != "" {
			n.t.Errorf("SELinux types after %q (-want +got):\n%s", when, diff)
		}
	}
}

// footprint is all that an install may touch and a removal must give back.
func (n *node) footprint() string {
	return n.Run(`
		find /var/opt /var/usrlocal /etc/crio /etc/systemd/system /etc/modules-load.d /etc/udev -printf '%p %y %m\n' | sort
		find /etc/ccruntime /var/lib/ccruntime ! -type d 2>/dev/null || true
		cat /etc/selinux/default/contexts/files/file_contexts.local`)
}

var documentedRemoval = regexp.MustCompile(`-- chroot /host (\S+ remove)\b`)

// remove deletes the MachineConfig, reboots, and runs the command that the manual gives.
func (n *node) remove(footprint string) {
	n.t.Helper()
	manual := must(os.ReadFile(filepath.Join(must(controlplane.Root()), "docs", "offline.md")))
	command := documentedRemoval.FindSubmatch(manual)
	if command == nil {
		n.t.Fatal("docs/offline.md gives no removal command")
	}
	n.dropFiles()
	n.Reboot()
	n.expectHandlers()
	n.Run(string(command[1]))
	if diff := cmp.Diff(footprint, n.footprint()); diff != "" {
		n.t.Errorf("the machine is not as it was (-before +after):\n%s", diff)
	}
	n.Run("test ! -e /var/lib/ccruntime")
	n.expectCRIOStarts(1)
	n.step("removed")
}
