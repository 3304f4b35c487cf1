package kataconfig

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Payloads up to 3.26 leave QEMU and the firmware for TDX to the host's distribution.
const (
	qemuPlaceholder     = "PLACEHOLDER_FOR_DISTRO_QEMU_WITH_TDX_SUPPORT"
	firmwarePlaceholder = "PLACEHOLDER_FOR_DISTRO_OVMF_WITH_TDX_SUPPORT"
)

func osField(osRelease, key string) string {
	for line := range strings.Lines(osRelease) {
		if value, found := strings.CutPrefix(strings.TrimSpace(line), key+"="); found {
			return strings.Trim(value, `"'`)
		}
	}
	return ""
}

func resolveTDX(config []byte, osRelease string) []byte {
	var qemu, firmware string
	switch id := osField(osRelease, "ID"); {
	case id == "ubuntu" && osField(osRelease, "VERSION_ID") >= "24.04":
		qemu, firmware = "/usr/bin/qemu-system-x86_64", "/usr/share/ovmf/OVMF.fd"
	case slices.Contains([]string{"centos", "rhel", "rhcos", "scos"}, id):
		qemu, firmware = "/usr/libexec/qemu-kvm", "/usr/share/edk2/ovmf/OVMF.inteltdx.fd"
	default:
		return config
	}
	return []byte(strings.NewReplacer(qemuPlaceholder, qemu, firmwarePlaceholder, firmware).Replace(string(config)))
}

func checkTDX(effective hypervisor, osRelease string) error {
	if text(effective.Path) != qemuPlaceholder && text(effective.Firmware) != firmwarePlaceholder {
		return nil
	}
	system := strings.TrimSpace(osField(osRelease, "ID") + " " + osField(osRelease, "VERSION_ID"))
	return fmt.Errorf("this payload takes QEMU and firmware for TDX from the host, and none is known for %s: "+
		"use a payload of 3.27 or later, or set path and firmware in the class's kataConfig", cmp.Or(system, "a host without os-release"))
}
