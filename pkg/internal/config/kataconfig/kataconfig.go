// Package kataconfig makes a class's Kata configuration: a copy of the shipped
// file, drop-ins beside it, and the list of files that they name.
package kataconfig

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
)

// Input is what a class's configuration is made from.
type Input struct {
	Class nodespec.Class
	// Path is where the configuration goes.
	Path    string
	Release kata.Release
	Debug   bool
	// Shipped is the payload's configuration, and ShippedDropIns its drop-ins by file name.
	Shipped        []byte
	ShippedDropIns map[string][]byte
	// OtherDropIns are someone else's, which the shim will load too, unless we write a file of the same name.
	OtherDropIns map[string][]byte
	// Kernel and Initrd, if set, replace the guest's.
	Kernel, Initrd string
	// InitData is the class's default document, if it has one.
	InitData string
	// KubeletRoot is set where it is not the usual directory.
	KubeletRoot string
	// OSRelease is the content of the host's os-release file.
	OSRelease string
}

// InputFor holds what a node spec decides. The caller adds what comes from the payload and the host.
func InputFor(spec nodespec.Spec, class nodespec.Class) Input {
	in := Input{
		Class:          class,
		Path:           spec.ConfigPath(class),
		Debug:          spec.Debug || class.Debug,
		InitData:       spec.InitDataOf(class),
		ShippedDropIns: map[string][]byte{},
	}
	if spec.GuestKernelImage != "" {
		in.Kernel = kata.GuestKernel
	}
	if spec.GuestInitrdImage != "" {
		in.Initrd = kata.GuestInitrd
	}
	return in
}

// ReadShipped adds the configuration that comes with Kata, and its drop-ins.
func (in *Input) ReadShipped(main string, dropIns []string, read func(name string) ([]byte, error)) (err error) {
	in.Shipped, err = read(main)
	if err != nil {
		return err
	}
	for _, name := range dropIns {
		in.ShippedDropIns[path.Base(name)], err = read(name)
		if err != nil {
			return err
		}
	}
	return nil
}

// Config is a class's configuration.
type Config struct {
	Effect
	Guest Guest
	// Files holds contents by host path.
	Files map[string][]byte
	// Required are paths without which no pod starts. Optional are patterns that pods may choose from.
	Required, Optional []string
	Warnings           []string
}

// BadOverrides is a mistake in the class's kataConfig, with which the shim would fail every pod.
type BadOverrides struct{ error }

// UsualKubeletRoot is the directory that Kata's configurations take the kubelet to have.
const UsualKubeletRoot = "/var/lib/kubelet"

const (
	header         = "# Managed by ccruntime. Change the CcRuntime, not this file.\n"
	userDropIn     = "50-user-overrides.toml"
	debugOptions   = "agent.log=debug initcall_debug"
	bothGuestRoots = `the shim refuses to have both initrd and image: set the one that you do not want to ""`
)

var quotedKataPath = regexp.MustCompile(`["'](/opt/kata/[^"'\n]+)["']`)

type builder struct {
	Input
	shim       kata.Shim
	main       []byte
	hypervisor string
	dropIns    map[string][]byte
}

// Build makes the configuration. An error says why the class cannot be served.
func Build(in Input) (Config, error) {
	b := builder{Input: in, shim: in.Class.Shim(), main: resolveTDX(in.Shipped, in.OSRelease), dropIns: map[string][]byte{}}
	maps.Copy(b.dropIns, in.ShippedDropIns)
	var err error
	b.hypervisor, err = hypervisorName(b.main)
	if err != nil {
		return Config{}, fmt.Errorf("%s in the payload: %w", path.Base(b.shim.ShippedConfig()), err)
	}
	shipped, err := loadAll(b.hypervisor, b.main, b.dropIns)
	if err != nil {
		return Config{}, err
	}
	warnings, err := b.checkOverrides(shipped)
	if err != nil {
		return Config{}, BadOverrides{err}
	}
	b.addSettings(shipped)
	if err := b.addLists(); err != nil {
		return Config{}, err
	}
	effective, err := b.effective()
	if err != nil {
		return Config{}, err
	}
	if text(effective.Initrd) != "" && text(effective.Image) != "" {
		return Config{}, BadOverrides{errors.New(bothGuestRoots)}
	}
	config := Config{Effect: effective.effect(b.shim), Files: map[string][]byte{in.Path: b.main}, Warnings: warnings}
	config.Guest = effective.guest(b.shim, b.Release)
	for name, content := range b.dropIns {
		config.Files[path.Join(DropInDir(in.Path), name)] = content
	}
	config.Required, config.Optional = effective.paths()
	for _, match := range quotedKataPath.FindAllStringSubmatch(in.Class.KataConfig, -1) {
		config.Optional = append(config.Optional, match[1])
	}
	return config, checkTDX(effective.hypervisor, in.OSRelease)
}

func (b *builder) checkOverrides(shipped settings) (warnings []string, err error) {
	findings, err := Check([]byte(b.Class.KataConfig), Target{b.shim, b.Release, b.main})
	if len(findings.Faults) > 0 {
		err = errors.New(strings.Join(findings.Faults, "; "))
	}
	for _, warning := range findings.Warnings {
		warnings = append(warnings, "kataConfig: "+warning)
	}
	for _, entry := range b.Class.AllowedAnnotations {
		if problem := CheckAnnotation(entry, shipped.EnableAnnotations); problem != "" {
			warnings = append(warnings, "allowedAnnotations: "+problem)
		}
	}
	return warnings, err
}

func (b *builder) add(name string, content document) {
	encoded, err := toml.Marshal(content)
	if err != nil {
		panic(fmt.Sprintf("a drop-in holds only strings, lists and tables: %v", err))
	}
	b.dropIns[name] = append([]byte(header), encoded...)
}

func (b *builder) forHypervisor(settings hypervisor) document {
	return document{Hypervisor: map[string]hypervisor{b.hypervisor: settings}}
}

func (b *builder) addSettings(shipped settings) {
	if b.Debug {
		debug := b.forHypervisor(hypervisor{EnableDebug: true})
		debug.Runtime = &runtime{EnableDebug: true}
		debug.Agent = map[string]agent{"kata": {EnableDebug: true, DebugConsole: true}}
		b.add("20-debug.toml", debug)
	}
	if kubelet := b.kubeletPaths(shipped); kubelet.KubeletRoot+kubelet.PodResources != "" {
		b.add("22-kubelet-root.toml", document{Runtime: &kubelet})
	}
	if b.Class.ForceGuestPull && !b.shim.Rust {
		b.add("25-guest-pull.toml", document{Runtime: &runtime{ForceGuestPull: true}})
	}
	if seconds := b.Class.KataCreateTimeout; seconds > 0 {
		timeout := document{Runtime: &runtime{CreateTimeout: seconds}}
		if b.shim.Rust {
			timeout = document{Agent: map[string]agent{"kata": {CreateTimeout: seconds}}}
		}
		b.add("26-create-timeout.toml", timeout)
	}
	if b.InitData != "" && b.shim.Rust && b.Release.TakesInitData() {
		b.add("27-initdata.toml", b.forHypervisor(hypervisor{InitData: b.InitData}))
	}
	if guest := b.guestFiles(); b.shim.NeedsKVM() && (guest.Kernel != nil || guest.Initrd != nil) {
		b.add("40-guest-files.toml", b.forHypervisor(guest))
	}
	if b.Class.KataConfig != "" {
		b.dropIns[userDropIn] = []byte(b.Class.KataConfig)
	}
}

// kubeletPaths moves those of the kubelet's paths that this release's configuration has.
func (b *builder) kubeletPaths(shipped settings) (moved runtime) {
	if bytes.Contains(b.main, []byte("kubelet_root_dir")) {
		moved.KubeletRoot = b.KubeletRoot
	}
	if socket, usual := strings.CutPrefix(shipped.runtime.PodResources, UsualKubeletRoot+"/"); usual && b.KubeletRoot != "" {
		moved.PodResources = path.Join(b.KubeletRoot, socket)
	}
	return moved
}

func (b *builder) guestFiles() (guest hypervisor) {
	if b.Kernel != "" {
		guest.Kernel = &b.Kernel
	}
	if b.Initrd != "" {
		// Kata refuses to have both.
		guest.Initrd, guest.Image = &b.Initrd, new("")
	}
	return guest
}

// addLists extends kernel_params, enable_annotations and experimental. A drop-in replaces a
// value whole, so each repeats what it extends and follows the file that set it.
func (b *builder) addLists() error {
	base, err := loadAll(b.hypervisor, b.main, b.dropIns)
	if err != nil {
		return err
	}
	user, err := load(b.hypervisor, []byte(b.Class.KataConfig))
	if err != nil {
		return err
	}
	order := func(setByUser bool) string {
		if setByUser {
			return "60-"
		}
		return "30-"
	}
	if extra := b.kernelParams(base); len(extra) > 0 {
		params := strings.TrimSpace(text(base.KernelParams) + " " + strings.Join(extra, " "))
		b.add(order(user.KernelParams != nil)+"kernel-params.toml", b.forHypervisor(hypervisor{KernelParams: &params}))
	}
	annotations := slices.Clone(base.EnableAnnotations)
	for _, annotation := range b.wantedAnnotations() {
		if !slices.Contains(annotations, annotation) {
			annotations = append(annotations, annotation)
		}
	}
	if len(annotations) > len(base.EnableAnnotations) {
		b.add(order(user.EnableAnnotations != nil)+"annotations.toml", b.forHypervisor(hypervisor{EnableAnnotations: annotations}))
	}
	if b.Class.ForceGuestPull && b.shim.Rust && !slices.Contains(base.runtime.Experimental, rustGuestPull) {
		experiments := append(slices.Clone(base.runtime.Experimental), rustGuestPull)
		b.add(order(user.runtime.Experimental != nil)+"guest-pull.toml", document{Runtime: &runtime{Experimental: experiments}})
	}
	return nil
}

// wantedAnnotations include that of initdata, without which the Go shim would fail each pod that gets CRI-O's default.
func (b *builder) wantedAnnotations() []string {
	if b.InitData == "" {
		return b.Class.AllowedAnnotations
	}
	return append(slices.Clone(b.Class.AllowedAnnotations), initdata.Setting)
}

func (b *builder) kernelParams(base settings) (params []string) {
	if b.Class.HTTPSProxy != "" {
		params = append(params, "agent.https_proxy="+b.Class.HTTPSProxy)
	}
	if b.Class.NoProxy != "" {
		params = append(params, "agent.no_proxy="+b.Class.NoProxy)
	}
	if b.Debug {
		params = append(params, debugOptions)
	}
	if b.Class.Locked && b.Release.TakesInitData() {
		params = append(params, base.lockWords()...)
	}
	return params
}

// effective is what the shim will load, other people's drop-ins included.
func (b *builder) effective() (settings, error) {
	all := map[string][]byte{}
	maps.Copy(all, b.OtherDropIns)
	maps.Copy(all, b.dropIns)
	return loadAll(b.hypervisor, b.main, all)
}
