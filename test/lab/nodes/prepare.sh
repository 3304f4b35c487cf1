#!/bin/bash
# Downloads and builds what the node tests need, and prints a directory that links to it all.
set -euo pipefail
# shellcheck source=test/lab/lib.sh
. "$(dirname "$0")/../lib.sh"

KUBERNETES=1.34
top=$(cd "$LAB_DIR/../.." && pwd)
export CGO_ENABLED=0

digest() { find "$@" -type f -print0 | sort -z | xargs -0 sha256sum | sha256sum; }

build_kubernetes() {
	command -v micromamba >/dev/null || die "needs micromamba, to install Kubernetes from conda-forge"
	micromamba create --yes --quiet --prefix "$1/env" --channel conda-forge \
		"kubernetes-server=$KUBERNETES" "kubernetes-node=$KUBERNETES" "kubernetes-client=$KUBERNETES" etcd
}

build_programs() {
	go -C "$top/test/standin/shim" build -buildvcs=false -tags no_btrfs,no_devmapper,no_zfs -ldflags='-s -w' -o "$1/" tool . ./k3s ./nydus
}

build_root() {
	local root=$1 unit
	cp -a "$base/." "$root"
	install_in "$root" busybox-static containernetworking-plugins fuse3
	mkdir -p "$root/opt/cni"
	ln -s /usr/lib/cni "$root/opt/cni/bin"
	cp "$kubernetes/env/bin/kubelet" "$root/usr/bin/"
	cp -r --no-preserve=ownership "$LAB_DIR/nodes/files/." "$root"
	# These would change the kernel, which the nodes share with this machine, or files on a timer.
	for unit in systemd-{sysctl,modules-load,binfmt,pstore,random-seed,logind}.service systemd-journald-audit.socket \
		{console-getty,getty@,getty-static,e2scrub_reap}.service timers.target sys-kernel-{debug,tracing,config}.mount \
		sys-fs-fuse-connections.mount dev-hugepages.mount proc-sys-fs-binfmt_misc.{mount,automount}; do
		ln -sf /dev/null "$root/etc/systemd/system/$unit"
	done
	sed -i /modprobe/d "$root/lib/systemd/system/containerd.service"
	in_root "$root" systemctl enable kubelet.service containerd.service
}

# OpenRC is only unpacked, to be laid over the one node that uses it: the others share a root without it.
build_openrc() {
	local package
	cp -a "$base" "$1/scratch"
	in_root "$1/scratch" sh -ec 'cd /tmp; apt-get download openrc libeinfo1 librc1'
	for package in "$1"/scratch/tmp/*.deb; do dpkg-deb --extract "$package" "$1"; done
	rm -rf --one-file-system "$1/scratch"
	cd "$1"
	mkdir -p usr
	for dir in bin sbin lib; do [ ! -d $dir ] || { cp -a $dir usr/ && rm -r $dir; }; done
	rm -rf etc/init.d etc/runlevels
	cp -r --no-preserve=ownership "$LAB_DIR/nodes/openrc/." .
	mkdir -p etc/runlevels/{sysinit,boot,default}
	ln -s /etc/init.d/k3s-agent etc/runlevels/default/
	ln -s /usr/bin/busybox usr/sbin/init
}

# Debian 12's erofs-utils is too old, so one node gets Debian 13's, with the libraries that it needs.
build_erofs() {
	local package
	cp -a "$base" "$1/scratch"
	in_root "$1/scratch" sh -ec 'sed -i s/bookworm/trixie/ /etc/apt/sources.list; apt-get update; cd /tmp; apt-get download erofs-utils libc6 libdeflate0 libzstd1'
	for package in "$1"/scratch/tmp/*.deb; do dpkg-deb --extract "$package" "$1"; done
	rm -rf --one-file-system "$1/scratch"
}

link_all() {
	ln -s "$kubernetes/env/bin" "$1/kubernetes"
	ln -s "$programs" "$1/programs"
	ln -s "$root" "$1/root"
	ln -s "$openrc" "$1/openrc"
	ln -s "$erofs" "$1/erofs"
}

need_root
base=$("$LAB_DIR/base.sh")
answer=$(mktemp)
trap 'rm -f "$answer"' EXIT
cached nodes-kubernetes build_kubernetes "$KUBERNETES" >"$answer"
kubernetes=$(<"$answer")
cached nodes-root build_root "$base" "$kubernetes" "$(cd "$LAB_DIR/nodes" && digest files)" >"$answer"
root=$(<"$answer")
cached nodes-programs build_programs "$(cd "$top" && digest test/standin/shim)" >"$answer"
programs=$(<"$answer")
cached nodes-openrc build_openrc "$base" "$(cd "$LAB_DIR/nodes" && digest openrc)" >"$answer"
openrc=$(<"$answer")
cached nodes-erofs build_erofs "$base" >"$answer"
erofs=$(<"$answer")
cached nodes link_all "$kubernetes" "$programs" "$root" "$openrc" "$erofs"
