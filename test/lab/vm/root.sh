#!/bin/bash
# Prints the path of a cached root that has the packages of the SELinux VM, and
# Debian's Ignition as /usr/bin/ignition-apply.
set -euo pipefail
# shellcheck source=test/lab/lib.sh
. "$(dirname "$0")/../lib.sh"

build_root() {
	local root=$1
	cp -a "$base/." "$root"
	install_in "$root" linux-image-cloud-amd64 tiny-initramfs udev openssh-server podman \
		selinux-policy-default policycoreutils-python-utils
	# The package itself would bring dracut.
	in_root "$root" sh -ec '
		cd "$(mktemp -d)"
		apt-get download ignition
		dpkg -x ignition_*.deb .
		cp usr/lib/dracut/modules.d/30ignition/ignition /usr/bin/ignition-apply
		rm -r "$PWD"'
}

need_root
base=$("$LAB_DIR/base.sh")
cached vm-root build_root "$base"
