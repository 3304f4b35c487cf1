#!/bin/bash
# Prints the path of a cached directory with a VM that is laid out like RHCOS 9:
# SELinux enforcing, /usr read-only, /opt and /usr/local links into /var, and no
# rule that equates /var/opt with /opt. It holds disk.raw, vmlinuz and ssh keys.
set -euo pipefail
# shellcheck source=test/lab/lib.sh
. "$(dirname "$0")/../lib.sh"

configure() {
	local root=$1
	cp -r "$LAB_DIR/vm/files/." "$root"
	echo vm >"$root/etc/hostname"
	# Without an ID, systemd would take the boot for a first one, and enable every unit.
	tr -d - </proc/sys/kernel/random/uuid >"$root/etc/machine-id"
	rm -r "$root"/etc/systemd/system/*.wants "$root/opt" "$root"/etc/ssh/ssh_host_{rsa,ecdsa}_key*
	rm -f "$root/.autorelabel"
	ln -s var/opt "$root/opt"
	mv "$root/usr/local" "$root/var/usrlocal"
	ln -s ../var/usrlocal "$root/usr/local"
	in_root "$root" systemctl enable ssh lab-network lab-ready crio kubelet read-only-usr
	in_root "$root" systemctl mask getty.target systemd-tmpfiles-clean.timer systemd-{pstore,binfmt,logind,update-utmp,update-utmp-runlevel} \
		systemd-udevd{,-control.socket,-kernel.socket} systemd-udev-trigger modprobe@.service \
		{dev-hugepages,sys-kernel-debug,sys-kernel-tracing,sys-kernel-config,sys-fs-fuse-connections}.mount
	# Each generator would run at every boot and reload. The two that stay serve the kernel's command line.
	find "$root/lib/systemd/system-generators" -type f ! -name systemd-run-generator ! -name systemd-debug-generator -delete
}

# Emulated, semanage needs half a minute for the whole policy, most of which is for services that the VM lacks.
shrink_policy() {
	local root=$1 unused
	mapfile -t unused < <(in_root "$root" semodule --list-modules | grep -vxE 'base|getty|hostname|qemu|ssh|staff|unconfined|unprivuser|virt|xdg|xserver')
	in_root "$root" semodule --noreload --priority=100 "${unused[@]/#/--remove=}"
}

label() {
	local root=$1 policy=$1/etc/selinux/default
	sed -i 's/^SELINUX=.*/SELINUX=enforcing/' "$root/etc/selinux/config"
	echo '/var/usrlocal /usr/local' >>"$policy/contexts/files/file_contexts.subs_dist"
	# Debian's policy knows these only as directories: as links, they could not be followed.
	printf 'fcontext -a -f l -t %s\n' 'usr_t /opt' 'bin_t /usr/local' | in_root "$root" semanage import -N
	setfiles -F -m -r "$root" -c "$policy"/policy/policy.* "$policy/contexts/files/file_contexts" "$root"
}

build_disk() {
	local out=$1 root=$1/root
	cp -a "$packages" "$root"
	configure "$root"
	add_login "$out"
	shrink_policy "$root"
	label "$root"
	pack_disk "$out" 4G
}

need_root
need_packages qemu-system-x86 qemu-utils policycoreutils openssh-client e2fsprogs
packages=$("$LAB_DIR/vm/root.sh")
cached vm-disk build_disk "$packages" "$(declare -f configure shrink_policy label add_login pack_disk)" \
	"$(cd "$LAB_DIR/vm/files" && find . -type f -exec sha256sum {} + | sort)"
