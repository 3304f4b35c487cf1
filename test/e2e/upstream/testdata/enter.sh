#!/bin/bash
# Usage: enter.sh ROOT UPSTREAM SCRIPT
# Runs SCRIPT with ROOT as its root directory, in mount, process and cgroup namespaces of its own.
# It sees the caller's /usr under ROOT's, and UPSTREAM's programs, read-only. All that it starts ends with it.
# The cgroups that it makes are listed in ROOT/cgroups, for the caller to remove.
set -euo pipefail
root=$1 upstream=$2 script=$3

# Prints the directory under /sys/fs/cgroup, the controllers and our cgroup, for each hierarchy.
hierarchies() {
	local controllers path dir
	while IFS=: read -r _ controllers path; do
		dir=${controllers#name=}
		if [ -z "$dir" ] && [ -d /sys/fs/cgroup/unified ]; then dir=unified; fi
		echo "$dir:$controllers:$path"
	done </proc/self/cgroup
}

if [ $$ != 1 ]; then
	while IFS=: read -r dir controllers path; do
		own=/sys/fs/cgroup/$dir$path/ccruntime-upstream-$$
		echo "$own" >>"$root/cgroups"
		mkdir "$own"
		if [ "$controllers" = cpuset ]; then
			for file in cpus mems; do cat "$own/../cpuset.$file" >"$own/cpuset.$file"; done
		fi
		echo $$ >"$own/cgroup.procs"
	done <<<"$(hierarchies)"
	exec unshare --mount --pid --uts --ipc --cgroup --kill-child "$0" "$@"
fi

mount --bind "$root" "$root"
cd "$root"
mount -t overlay -o "ro,lowerdir=$root/usr:/usr" overlay usr
mount --bind -o ro "$upstream/cri-o/bin" usr/local/bin
for shim in {,runtime-rs/}bin/containerd-shim-kata-v2; do
	if [ -f "opt/kata/current/$shim" ]; then mount --bind -o ro "$upstream/kata-static/opt/kata/$shim" "opt/kata/current/$shim"; fi
done
for device in dev/{null,zero,random,urandom}; do
	[ -e "$device" ] || : >"$device"
	mount --bind "/$device" "$device"
done
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
mount -t proc proc proc
mount --bind -o ro proc/sys proc/sys
mount -t sysfs -o ro sysfs sys
# A test that pretends to have a TEE puts its kernel modules' parameters here.
if [ -d modules ]; then mount --bind modules sys/module; fi
mount -t tmpfs tmpfs sys/fs/cgroup
while IFS=: read -r dir controllers _; do
	mkdir -p "sys/fs/cgroup/$dir"
	case $controllers in
	'') mount -t cgroup2 cgroup2 "sys/fs/cgroup/$dir" ;;
	name=*) mount -t cgroup -o "none,$controllers" cgroup "sys/fs/cgroup/$dir" ;;
	*) mount -t cgroup -o "$controllers" cgroup "sys/fs/cgroup/$dir" ;;
	esac
done <<<"$(hierarchies)"
pivot_root . mnt
cd /
hash -r
umount --lazy mnt
mount --make-rshared /
# Before a shim starts QEMU, it reserves a vsock address. strace makes that call succeed on the placeholder device.
exec env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin setpriv --bounding-set -sys_module,-sys_time,-sys_rawio,-sys_boot \
	strace --follow-forks --seccomp-bpf --output /dev/null --trace-path /dev/vhost-vsock --trace ioctl --inject ioctl:retval=0 \
	bash -ec "$script"
