# shellcheck shell=bash
# Shared by the lab scripts. Each prints its result on stdout and all else on stderr.

LAB_DIR=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
LAB_CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/ccruntime
export PATH=$PATH:/usr/sbin:/sbin DEBIAN_FRONTEND=noninteractive

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

need_root() {
	[ "$(id -u)" = 0 ] || die "needs root, to make namespaces and root filesystems"
}

# need_packages PACKAGE... installs those Debian packages that this machine lacks.
need_packages() {
	command -v dpkg-query >/dev/null || die "needs a Debian or Ubuntu machine, to install: $*"
	local package missing=()
	for package; do
		[ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
	done
	[ ${#missing[@]} -gt 0 ] || return 0
	mkdir -p "$LAB_CACHE"
	(
		flock 9
		# One unreachable source fails the update, though the others may be enough.
		apt-get update -qq || true
		apt-get install -qq -y --no-install-recommends -o DPkg::Lock::Timeout=300 "${missing[@]}"
	) 9>"$LAB_CACHE/apt.lock" >&2
}

# cached NAME BUILDER [INPUT...] prints a directory that the function BUILDER has
# filled. It runs BUILDER DIR only if its text or an INPUT string is new.
# Call it as a plain command: within $(...) bash would ignore BUILDER's failures.
cached() {
	local name=$1 builder=$2 key dir
	shift 2
	key=$({ declare -f "$builder" && printf '%s\n' "$@"; } | sha256sum | cut -c1-12)
	dir=$LAB_CACHE/$name-$key
	mkdir -p "$LAB_CACHE"
	(
		flock 9
		[ ! -d "$dir" ] || exit 0
		echo "lab: building $name, log in $dir.log" >&2
		rm -rf --one-file-system "$dir.new"
		mkdir "$dir.new"
		set +e
		(
			set -e
			"$builder" "$dir.new"
		) >"$dir.log" 2>&1 9>&-
		# shellcheck disable=SC2181 # as a condition, the builder would run without set -e
		if [ $? != 0 ]; then
			tail -n 40 "$dir.log" >&2
			die "could not build $name"
		fi
		mv "$dir.new" "$dir"
	) 9>"$dir.lock"
	echo "$dir"
}

# in_root ROOT COMMAND... runs COMMAND in ROOT, with this machine's name resolution.
# Its mounts and processes end with it.
in_root() {
	# shellcheck disable=SC2016 # for the inner shell
	unshare --mount --pid --fork --kill-child sh -ec '
		mount -t proc proc "$1/proc"
		for file in /etc/hosts /etc/resolv.conf; do mount --bind -o ro $file "$1$file"; done
		exec chroot "$@"' sh "$@"
}

# install_in ROOT PACKAGE... installs Debian packages in ROOT, and starts none.
install_in() {
	local root=$1
	shift
	in_root "$root" apt-get install -y --no-install-recommends "$@"
	in_root "$root" apt-get clean
}

# add_login DIR lets the key DIR/key log in to a VM whose files are in DIR/root.
add_login() {
	ssh-keygen -q -t ed25519 -N '' -C lab -f "$1/key"
	install -D -m 600 "$1/key.pub" "$1/root/root/.ssh/authorized_keys"
	cp "$1/root/etc/ssh/ssh_host_ed25519_key.pub" "$1/host.pub"
}

# pack_disk DIR SIZE turns DIR/root into the disk and the kernel that vm/boot.sh starts.
pack_disk() {
	cp "$1"/root/boot/vmlinuz-* "$1/vmlinuz"
	# mke2fs copies SELinux labels, so the VM needs no boot to relabel.
	mke2fs -q -t ext4 -d "$1/root" "$1/disk.raw" "$2"
	rm -rf --one-file-system "$1/root"
}
