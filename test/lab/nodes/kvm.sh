#!/bin/bash
# Prints the path of a cached directory for a node that can start real guests, all from Debian's packages.
# disk/ is the node, for vm/boot.sh. guest/vmlinux is a kernel that is not the node's, and guest/root has its modules and a C library,
# and guest/systemd has systemd with its libraries. These are from Debian 13.
set -euo pipefail
# shellcheck source=test/lab/lib.sh
. "$(dirname "$0")/../lib.sh"

build_disk() {
	local out=$1 root=$1/root
	cp -a "$assets/root/." "$root"
	install_in "$root" linux-image-cloud-amd64 tiny-initramfs kmod openssh-server qemu-system-x86
	cp "$assets"/programs/containerd{,-shim-runc-v2} "$root/usr/bin/"
	cp "$LAB_DIR"/vm/files/etc/systemd/system/lab-*.service "$root/etc/systemd/system/"
	tr -d - </proc/sys/kernel/random/uuid >"$root/etc/machine-id"
	in_root "$root" systemctl enable ssh lab-network lab-ready
	in_root "$root" systemctl disable kubelet containerd
	in_root "$root" systemctl mask getty.target
	# Under two layers of emulation a guest takes minutes, and every status update takes time from it.
	sed -i 's/^nodeStatusUpdateFrequency:.*/runtimeRequestTimeout: 20m/' "$root/etc/kubernetes/kubelet.yaml"
	add_login "$out"
	pack_disk "$out" 8G
}

# number FILE OFFSET BYTES prints a number of a kernel's boot header.
number() { od -An -j "$2" -N "$3" -t "u$3" "$1" | tr -d ' '; }

build_guest() {
	local scratch=$1/scratch root=$1/root package kernel release module name count=10
	cp -a "$base" "$scratch"
	install_in "$scratch" kmod
	# shellcheck disable=SC2016 # for the inner shell
	in_root "$scratch" sh -ec 'sed -i s/bookworm/trixie/ /etc/apt/sources.list; apt-get update; cd /tmp
		apt-get download libc6 libgcc-s1 systemd libsystemd-shared libacl1 libapparmor1 libaudit1 libblkid1 libcap2 libcap-ng0 libcrypt1 \
			libmount1 libpam0g libpcre2-8-0 libseccomp2 libselinux1 libssl3t64 libzstd1 zlib1g $(apt-cache depends linux-image-cloud-amd64 | sed -n "s/.*Depends: \(linux-image\)/\1/p")'
	for package in "$scratch"/tmp/*.deb; do dpkg-deb --extract "$package" "$scratch/new"; done
	kernel=$(echo "$scratch"/new/boot/vmlinuz-*) release=${kernel##*vmlinuz-}
	# A guest that unpacked its own kernel would need a minute for it. The last four bytes are the size.
	dd if="$kernel" iflag=skip_bytes,count_bytes status=none bs=1M count=$(($(number "$kernel" 588 4) - 4)) \
		skip=$((($(number "$kernel" 497 1) + 1) * 512 + $(number "$kernel" 584 4))) | zstd -dc >"$1/vmlinux"

	mkdir -p "$root/modules" "$root/lib64" "$root/lib/x86_64-linux-gnu"
	in_root "$scratch" depmod -b /new/usr "$release"
	for module in $(in_root "$scratch" modprobe -d /new/usr -S "$release" --show-depends -a virtio_pci virtio_console virtio_blk virtio_net \
		vmw_vsock_virtio_transport virtiofs overlay ext4 | awk '$1 == "insmod" && !seen[$2]++ {print $2}'); do
		count=$((count + 1)) # The guest loads them in the order of their names.
		zstd -dc "$scratch$module" >"$root/modules/$count-$(basename "$module" .xz)"
	done
	# The guest's image puller needs glibc 2.39 to set a file's mode.
	cp -L "$scratch"/new/usr/lib/x86_64-linux-gnu/{libc.so.6,libm.so.6,libgcc_s.so.1} "$root/lib/x86_64-linux-gnu/"
	cp -L "$scratch/new/usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2" "$root/lib64/"

	mkdir -p "$1/systemd/usr/lib/systemd"
	cp -a "$scratch"/new/usr/lib/systemd/systemd{,-executor} "$1/systemd/usr/lib/systemd/"
	cp -a "$scratch/new/usr/lib/x86_64-linux-gnu" "$1/systemd/usr/lib/"
	rm -r "$1"/systemd/usr/lib/x86_64-linux-gnu/gconv
	cp -a "$scratch/new/usr/lib64" "$1/systemd/usr/"
	for name in bin lib lib64; do ln -s "usr/$name" "$1/systemd/$name"; done
	rm -rf --one-file-system "$scratch"
}

link_both() {
	ln -s "$disk" "$1/disk"
	ln -s "$guest" "$1/guest"
}

need_root
need_packages qemu-system-x86 qemu-utils openssh-client e2fsprogs zstd
base=$("$LAB_DIR/base.sh")
assets=$("$LAB_DIR/nodes/prepare.sh")
answer=$(mktemp)
trap 'rm -f "$answer"' EXIT
cached kvm-disk build_disk "$assets" "$(declare -f add_login pack_disk)" "$(cat "$LAB_DIR"/vm/files/etc/systemd/system/lab-*.service)" >"$answer"
disk=$(<"$answer")
cached kvm-guest build_guest "$base" >"$answer"
guest=$(<"$answer")
cached kvm link_both "$disk" "$guest"
