#!/bin/bash
# Prints the path of a cached Debian 12 root with systemd, containerd and runc.
# Copy it before changing it. DEBIAN_MIRROR overrides debootstrap's own mirror.
set -euo pipefail
# shellcheck source=test/lab/lib.sh
. "$(dirname "$0")/lib.sh"

build_base() {
	local root=$1
	mkdir -p "$root/etc/dpkg/dpkg.cfg.d"
	printf '%s\n' force-unsafe-io 'path-exclude=/usr/share/'{doc,man,locale,info}'/*' >"$root/etc/dpkg/dpkg.cfg.d/lab"
	unshare --mount --pid --fork --kill-child debootstrap --variant=minbase bookworm "$root" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"}

	printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d"
	chmod +x "$root/usr/sbin/policy-rc.d"
	# Without localhost in /etc/hosts, every pod sandbox fails.
	echo '127.0.0.1 localhost' >"$root/etc/hosts"
	rm -f "$root/etc/resolv.conf"
	: >"$root/etc/resolv.conf"
	install_in "$root" systemd systemd-sysv dbus iproute2 procps containerd runc
	: >"$root/etc/machine-id"
}

need_root
need_packages debootstrap debian-archive-keyring
cached base build_base
