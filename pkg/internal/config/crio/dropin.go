// Package crio writes CRI-O's configuration for a node spec.
package crio

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/ccruntime/ccruntime/pkg/internal/config/initdata"
	"github.com/ccruntime/ccruntime/pkg/internal/model/nodespec"
)

const header = "# Managed by ccruntime. Change the CcRuntime, not this file.\n"

// CRI-O adds storage options to those that it has. Without this one, a
// container's root filesystem is mounted where the Kata shim cannot see it.
const overlayOption = `
[crio]
storage_option = ["overlay.skip_mount_home=true"]
`

// Overlay is CRI-O's usual storage driver, and the one that RHCOS has. Any other refuses an option of this one.
const Overlay = "overlay"

// DefaultCreateTimeout is the seconds that CRI-O waits for a container. A handler can change it from CRI-O 1.35.
const DefaultCreateTimeout = 240

// DropIn returns the file that gives CRI-O some handlers, and the spec's workloads.
//
// It loads on CRI-O 1.25 and later: a release ignores the keys that it does not
// know, and skips a handler whose files are missing. The default runtime is
// never set, because a missing default is fatal.
func DropIn(spec nodespec.Spec, handlers []nodespec.Handler, storageDriver string) []byte {
	out := bytes.NewBufferString(header)
	if storageDriver == Overlay {
		out.WriteString(overlayOption)
	}
	for _, handler := range handlers {
		writeHandler(out, spec, handler)
	}
	for _, workload := range spec.Workloads {
		writeWorkload(out, workload)
	}
	return out.Bytes()
}

func writeHandler(out *bytes.Buffer, spec nodespec.Spec, handler nodespec.Handler) {
	class := handler.Class
	fmt.Fprintf(out, `
[crio.runtime.runtimes.%s]
runtime_type = "vm"
runtime_path = %s
runtime_config_path = %s
runtime_root = "/run/vc"
privileged_without_host_devices = true
`, key(handler.Name), quote(handler.Shim), quote(handler.Config))
	if class.GuestPull {
		out.WriteString("runtime_pull_image = true\n")
	}
	if len(class.CRIOAnnotations) > 0 {
		fmt.Fprintf(out, "allowed_annotations = %s\n", list(class.CRIOAnnotations))
	}
	if class.CRIOCreateTimeout > 0 {
		fmt.Fprintf(out, "container_create_timeout = %d\n", class.CRIOCreateTimeout)
	}
	// A staged revision may have other initdata, so a pod that tries it brings its own.
	if document := defaultInitData(spec, class); document != "" && !handler.IsNext() {
		fmt.Fprintf(out, "default_annotations = { %s = %s }\n", quote(initdata.Annotation), quote(initdata.Encode(document)))
	}
}

func writeWorkload(out *bytes.Buffer, workload nodespec.Workload) {
	fmt.Fprintf(out, `
[crio.runtime.workloads.%s]
activation_annotation = %s
allowed_annotations = %s
`, key(workload.Name), quote(workload.ActivationAnnotation), list(workload.AllowedAnnotations))
}

func list(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = quote(item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

func key(name string) string {
	if name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") == "" {
		return name
	}
	return quote(name)
}

// quote is ours, not a TOML library's, because a library that changed its style would reboot nodes.
func quote(text string) string {
	var out strings.Builder
	out.WriteByte('"')
	for _, r := range text {
		isControl := r < ' ' || r == 0x7f
		if r == '"' || r == '\\' || isControl {
			fmt.Fprintf(&out, `\u%04X`, r)
		} else {
			out.WriteRune(r)
		}
	}
	out.WriteByte('"')
	return out.String()
}
