// Package kataconfig makes a class's Kata configuration: a copy of the shipped
// file, drop-ins beside it, and the list of files that they name.
package kataconfig

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
	"github.com/ccruntime/ccruntime/pkg/internal/model/result"
)

// Input is what a class's configuration is made from.
type Input struct {
	Class nodespec.Class
	Debug bool
	// Shipped is the payload's configuration, and ShippedDropIns its drop-ins by file name.
	Shipped        []byte
	ShippedDropIns map[string][]byte
	// Kernel and Initrd, if set, replace the guest's.
	Kernel, Initrd string
	// KubeletRoot is set where it is not the usual directory.
	KubeletRoot string
	// OSRelease is the content of the host's os-release file.
	OSRelease string
}

// Config is a class's configuration.
type Config struct {
	// Files holds contents by host path.
	Files map[string][]byte
	// Required are paths without which no pod starts. Optional are patterns that pods may choose from.
	Required, Optional []string
	// Annotations is the effective enable_annotations.
	Annotations []string
	// Features says whether the guest honours a pod's seccomp and SELinux settings, where the files say.
	Features result.Features
}

const (
	header       = "# Managed by ccruntime. Change the CcRuntime, not this file.\n"
	userDropIn   = "50-user-overrides.toml"
	debugOptions = "agent.log=debug initcall_debug"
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
	b := builder{Input: in, shim: kata.Lookup(in.Class.Name), main: resolveTDX(in.Shipped, in.OSRelease), dropIns: map[string][]byte{}}
	maps.Copy(b.dropIns, in.ShippedDropIns)
	var err error
	if b.hypervisor, err = hypervisorName(b.main); err != nil {
		return Config{}, fmt.Errorf("%s in the payload: %w", path.Base(b.shim.ShippedConfig()), err)
	}
	b.addSettings()
	if err := b.addLists(); err != nil {
		return Config{}, err
	}
	effective, err := b.effective()
	if err != nil {
		return Config{}, err
	}
	config := Config{Files: map[string][]byte{b.shim.Config(): b.main}, Annotations: effective.EnableAnnotations, Features: effective.features()}
	for name, content := range b.dropIns {
		config.Files[path.Join(path.Dir(b.shim.Config()), "config.d", name)] = content
	}
	config.Required, config.Optional = effective.paths()
	for _, match := range quotedKataPath.FindAllStringSubmatch(in.Class.KataConfig, -1) {
		config.Optional = append(config.Optional, match[1])
	}
	return config, checkTDX(effective, in.OSRelease)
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

func (b *builder) addSettings() {
	if b.Debug {
		debug := b.forHypervisor(hypervisor{EnableDebug: true})
		debug.Runtime = &runtime{EnableDebug: true}
		debug.Agent = map[string]agent{"kata": {EnableDebug: true, DebugConsole: true}}
		b.add("20-debug.toml", debug)
	}
	// A Go shim refuses a drop-in with a key that it does not know.
	if b.KubeletRoot != "" && bytes.Contains(b.main, []byte("kubelet_root_dir")) {
		b.add("22-kubelet-root.toml", document{Runtime: &runtime{KubeletRoot: b.KubeletRoot}})
	}
	if b.Class.ForceGuestPull {
		b.add("25-guest-pull.toml", document{Runtime: &runtime{ForceGuestPull: true}})
	}
	if guest := b.guestFiles(); b.shim.NeedsKVM() && (guest.Kernel != nil || guest.Initrd != nil) {
		b.add("40-guest-files.toml", b.forHypervisor(guest))
	}
	if b.Class.KataConfig != "" {
		b.dropIns[userDropIn] = []byte(b.Class.KataConfig)
	}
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

// addLists extends kernel_params and enable_annotations. A drop-in replaces a
// value whole, so each repeats what it extends and follows the file that set it.
func (b *builder) addLists() error {
	base, err := b.effective()
	if err != nil {
		return err
	}
	user, err := merge(b.hypervisor, []byte(b.Class.KataConfig))
	if err != nil {
		return err
	}
	order := func(setByUser bool) string {
		if setByUser {
			return "60-"
		}
		return "30-"
	}
	if extra := b.kernelParams(); len(extra) > 0 {
		params := strings.TrimSpace(text(base.KernelParams) + " " + strings.Join(extra, " "))
		b.add(order(user.KernelParams != nil)+"kernel-params.toml", b.forHypervisor(hypervisor{KernelParams: &params}))
	}
	annotations := slices.Clone(base.EnableAnnotations)
	for _, annotation := range b.Class.AllowedAnnotations {
		if !slices.Contains(annotations, annotation) {
			annotations = append(annotations, annotation)
		}
	}
	if len(annotations) > len(base.EnableAnnotations) {
		b.add(order(user.EnableAnnotations != nil)+"annotations.toml", b.forHypervisor(hypervisor{EnableAnnotations: annotations}))
	}
	return nil
}

func (b *builder) kernelParams() (params []string) {
	if b.Class.HTTPSProxy != "" {
		params = append(params, "agent.https_proxy="+b.Class.HTTPSProxy)
	}
	if b.Class.NoProxy != "" {
		params = append(params, "agent.no_proxy="+b.Class.NoProxy)
	}
	if b.Debug {
		params = append(params, debugOptions)
	}
	return params
}

// effective reads the files as Kata does: the drop-ins last, in name order.
func (b *builder) effective() (hypervisor, error) {
	files := [][]byte{b.main}
	for _, name := range slices.Sorted(maps.Keys(b.dropIns)) {
		files = append(files, b.dropIns[name])
	}
	settings, err := merge(b.hypervisor, files...)
	if err != nil {
		return settings, fmt.Errorf("the class's kataConfig does not fit Kata's configuration: %w", err)
	}
	return settings, nil
}
