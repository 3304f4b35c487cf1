package kataconfig

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/names"
)

// No file holds a guest's kernel command line: each shim puts it together. This file does the same, for QEMU on x86-64.

// dialect is how some releases of a shim differ from its others.
type dialect struct {
	isRust      bool
	first, last string
	// countsCPUs has nr_cpus on the line of a confidential guest too.
	countsCPUs bool
	// masksSocket has runtime-rs mask the socket of systemd-networkd, and passesHubTimeout has it pass cdh_api_timeout_ms.
	masksSocket, passesHubTimeout bool
	// namesPartitions has it name the image's partitions by their IDs, and wait for them.
	namesPartitions bool
}

// dialects were read from each of these releases. A later one may differ, and so has none.
var dialects = []dialect{
	{first: "3.20", last: "3.31", countsCPUs: true},
	{first: "3.32", last: "4.1"},
	{isRust: true, first: "3.27", last: "3.30"},
	{isRust: true, first: "3.31", last: "4.1", masksSocket: true, passesHubTimeout: true},
	// This row follows cohere-ai/cvm-measure, which matches the registers of live guests. When the change came is not known.
	{isRust: true, first: "4.4", last: "4.4", masksSocket: true, passesHubTimeout: true, namesPartitions: true},
}

// ErrUnknownRelease is why most command lines that cannot be computed cannot be.
var ErrUnknownRelease = errors.New("its kernel command line is known only for Kata 3.20 to 4.1, and with runtime-rs for 3.27 to 4.1 and 4.4")

func (g Guest) dialect() (dialect, error) {
	if g.Shim.Hypervisor() != "qemu" || !g.Shim.RunsOn("amd64") {
		return dialect{}, errors.New("its kernel command line is known only for QEMU on x86-64")
	}
	for _, d := range dialects {
		if d.isRust == g.Shim.Rust && kata.ParseRelease(d.first) <= g.Release && g.Release <= kata.ParseRelease(d.last) {
			return d, nil
		}
	}
	return dialect{}, ErrUnknownRelease
}

// NeedsBootSector reports whether CommandLine reads that field.
func (g Guest) NeedsBootSector() bool {
	d, _ := g.dialect()
	return d.namesPartitions && g.Image != ""
}

// CommandLine is what the shim gives the kernel of a guest with some vCPUs, if the pod changes nothing through annotations.
func (g Guest) CommandLine(vcpus int) (string, error) {
	d, err := g.dialect()
	if err != nil {
		return "", err
	}
	if g.Shim.Rust && g.settings.agent.MemAgent != (memAgent{}) {
		return "", errors.New("its kernel command line is not known with mem_agent: turn that off")
	}
	if d.namesPartitions && (g.settings.RootDriver == "virtio-pmem" || g.settings.agent.RegistryAuthFile != "") {
		return "", errors.New("its kernel command line is not known with virtio-pmem or image_registry_auth_file: give the line")
	}
	root, err := g.rootWords(d)
	if err != nil {
		return "", err
	}
	line := g.goLine(d, root, vcpus)
	if g.Shim.Rust {
		line = g.rustLine(d, root)
	}
	for i, word := range line {
		if name, value, _ := strings.Cut(word, "="); value == "" {
			line[i] = name
		}
	}
	return strings.Join(line, " "), nil
}

type words []string

func (w *words) add(more ...string) { *w = append(*w, more...) }

func (w *words) addIf(holds bool, more ...string) {
	if holds {
		w.add(more...)
	}
}

// addNumber leaves out a number that is not set.
func (w *words) addNumber(name string, value int64) {
	w.addIf(value > 0, name+"="+strconv.FormatInt(value, 10))
}

const (
	systemdTarget = "systemd.unit=kata-containers.target"
	maskedService = "systemd.mask=systemd-networkd.service"
	maskedSocket  = "systemd.mask=systemd-networkd.socket"
)

func (g Guest) goLine(d dialect, root []string, vcpus int) (line words) {
	s, hasImage := g.settings, g.Image != ""
	line.add("tsc=reliable", "no_timer_check", "rcupdate.rcu_expedited=1", "i8042.direct=1", "i8042.dumbkbd=1", "i8042.nopnp=1", "i8042.noaux=1")
	line.add("noreplace-smp", "reboot=k", "cryptomgr.notests", "net.ifnames=0", "pci=lastbus=0")
	line.addIf(s.IOMMU, "intel_iommu=on", "iommu=pt")
	line.add(root...)
	line.addIf(s.LegacySerial, "console=ttyS0")
	line.addIf(!s.LegacySerial, "console=hvc0", "console=hvc1")
	if s.EnableDebug {
		line.add("debug")
		line.addIf(hasImage, "systemd.show_status=true", "systemd.log_level=debug")
	} else {
		line.add("quiet")
		line.addIf(hasImage, "systemd.show_status=false")
	}
	line.add("panic=1")
	line.addIf(d.countsCPUs || !s.Confidential, "nr_cpus="+strconv.Itoa(vcpus))
	line.add(g.selinuxWord())
	line.addIf(hasImage, systemdTarget, maskedService, maskedSocket)
	line.addIf(s.BlockDriver == "" || s.BlockDriver == "virtio-scsi", "scsi_mod.scan=none")
	line.add(s.agent.words(s.agent.HubTimeout)...)
	line.add(g.KernelParams()...)
	line.add(g.extensionWords()...)
	return line
}

func (g Guest) rustLine(d dialect, root []string) (line words) {
	s := g.settings
	line.add("reboot=k", "panic=1", systemdTarget, maskedService)
	line.addIf(d.masksSocket, maskedSocket)
	line.addIf(s.EnableDebug, "agent.log_vport=1025")
	line.add(root...)
	var hubTimeout int64
	if d.passesHubTimeout {
		const defaultMilliseconds int64 = 50_000
		hubTimeout = *cmp.Or(s.agent.HubTimeoutMilliseconds, new(defaultMilliseconds)) / 1000
	}
	line.add(slices.Sorted(slices.Values(s.agent.words(hubTimeout)))...)
	line.add(g.KernelParams()...)
	line.add(g.selinuxWord())
	line.add(g.extensionWords()...)
	line.addIf(s.IOMMU, "intel_iommu=on", "iommu=pt")
	line.add("console=hvc0")
	return line
}

// words are in the Go shim's order.
func (a agent) words(hubTimeout int64) (line words) {
	line.addIf(a.EnableDebug, "agent.log=debug")
	line.addIf(a.Tracing, "agent.trace=true")
	line.addNumber("agent.container_pipe_size", a.PipeSize)
	line.addIf(a.DebugConsole, "agent.debug_console", "agent.debug_console_vport=1026")
	line.addNumber("agent.cdh_api_timeout", hubTimeout)
	line.addNumber("agent.launch_process_timeout", a.LaunchTimeout)
	line.addIf(a.VisibleDevices, "agent.visible_cdi_devices=true")
	return line
}

func (g Guest) selinuxWord() string {
	if off := g.settings.NoSELinux; off != nil && *off {
		return "selinux=0"
	}
	return "selinux=1"
}

func (g Guest) extensionWords() (line words) {
	for _, extension := range g.settings.Extensions {
		line.add("kata.extension." + extension.Name + ".verity_params=" + extension.VerityParams)
	}
	return line
}

// rootWords are empty for a guest that boots an initrd.
func (g Guest) rootWords(d dialect) (line words, err error) {
	if g.Image == "" {
		return nil, nil
	}
	s := g.settings
	isInMemory := !s.NoNVDIMM && !s.Confidential
	if g.Shim.Rust {
		isInMemory = s.RootDriver == "virtio-pmem"
	}
	disk, filesystem, flags := "/dev/vda", cmp.Or(s.RootFSType, "ext4"), []string{}
	if isInMemory {
		disk = "/dev/pmem0p"
	}
	if d.namesPartitions {
		disk, err = g.partitionPrefix()
		if err != nil {
			return nil, err
		}
	}
	table, err := verityTable(s.VerityParams, disk)
	line.addIf(table != "", `dm-mod.create="`+table+`"`, "root=/dev/dm-0")
	line.addIf(table == "", "root="+disk+"1")
	if isInMemory && table == "" {
		flags = append(flags, "dax")
	}
	if filesystem == "ext4" {
		flags = append(flags, "data=ordered,errors=remount-ro")
	}
	line.add(strings.Replace("rootflags="+strings.Join(flags, ",")+" ro", "= ", "=", 1), "rootfstype="+filesystem)
	line.addIf(d.namesPartitions && table != "", "dm-mod.waitfor="+disk+"1,"+disk+"2")
	line.addIf(d.namesPartitions && table == "", "rootwait")
	return line, err
}

// partitionPrefix is the name of one of the image's partitions, less its last digit. It has the disk's signature.
func (g Guest) partitionPrefix() (string, error) {
	const signatureAt, typeAt, endAt, protectsGPT = 440, 450, 510, 0xEE
	sector := g.BootSector
	if len(sector) != SectorSize || string(sector[endAt:]) != "\x55\xaa" || sector[typeAt] == protectsGPT {
		return "", errors.New("its kernel command line is known only for an image that starts with a DOS partition table: give the line")
	}
	return fmt.Sprintf("PARTUUID=%08x-0", binary.LittleEndian.Uint32(sector[signatureAt:])), nil
}

// verityTable turns kernel_verity_params into a table of the device mapper. The disk's second partition has the hashes.
func verityTable(params, disk string) (string, error) {
	if strings.TrimSpace(params) == "" {
		return "", nil
	}
	values := verityValues(params)
	blocks, _ := strconv.Atoi(values["data_blocks"])
	blockSize, _ := strconv.Atoi(values["data_block_size"])
	hashBlockSize, _ := strconv.Atoi(values["hash_block_size"])
	if min(blocks, blockSize, hashBlockSize) <= 0 || values["root_hash"] == "" || values["salt"] == "" {
		return "", errors.New("its kernel_verity_params are incomplete: give root_hash, salt, data_blocks, data_block_size and hash_block_size")
	}
	return fmt.Sprintf("dm-verity,,,ro,0 %d verity 1 %[2]s1 %[2]s2 %d %d %d 0 sha256 %s %s",
		blockSize/SectorSize*blocks, disk, blockSize, hashBlockSize, blocks, values["root_hash"], values["salt"]), nil
}

var commandLineWord = regexp.MustCompile(`(?:[^\s"]|"[^"]*(?:"|$))+`)

// SplitCommandLine splits at the spaces that are outside double quotes, as the kernel and the shims do.
func SplitCommandLine(line string) []string { return commandLineWord.FindAllString(line, -1) }

// Fingerprint is the same for two command lines of one class. It leaves out what differs
// between its pods, and the proxy, whose login a canary hides.
func Fingerprint(line string) string {
	kept := slices.DeleteFunc(SplitCommandLine(line), func(word string) bool {
		name, _, _ := strings.Cut(word, "=")
		return name == "nr_cpus" || strings.HasSuffix(name, "_proxy")
	})
	return names.Hash([]byte(strings.Join(kept, " ")))
}
