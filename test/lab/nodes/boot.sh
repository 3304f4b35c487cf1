#!/bin/bash
# boot.sh ROOT boots a directory as a node: its own init, in namespaces and
# cgroups of its own. It ends when the node powers off. Run it under run.sh.
set -euo pipefail

root=$1
controllers=(cpu cpuacct cpuset memory devices freezer blkio pids)
unified() { [ -e /sys/fs/cgroup/cgroup.controllers ]; }

# join HIERARCHY PARENT moves this shell into a new cgroup, and lists that for run.sh to remove.
join() {
	local dir setting
	dir=$(mktemp -d "/sys/fs/cgroup/$1$2/ccruntime-lab-XXXXXX")
	echo "$dir" >>"$CCRUNTIME_LAB_WORK/cgroups"
	chmod 755 "$dir"
	if [ "$1" = cpuset ]; then
		for setting in cpuset.cpus cpuset.mems; do cat "$dir/../$setting" >"$dir/$setting"; done
	fi
	echo $$ >"$dir/cgroup.procs"
}

if [ "${2:-}" != inside ]; then
	if unified; then
		# Under cgroup v2, a cgroup that has processes cannot pass its controllers on.
		join "" ""
	else
		for name in "${controllers[@]}" systemd unified; do
			join "$name" "$(awk -F: -v name="$name" '$2 == name || $2 == "name=" name || name == "unified" && $1 == 0 { print $3 }' /proc/self/cgroup)"
		done
	fi
	exec unshare --mount --pid --uts --ipc --net --cgroup --kill-child "$0" "$root" inside
fi

mount --rbind "$root" "$root"
cd "$root"
mount -t proc proc proc
mount -t sysfs -o ro sysfs sys
# Only the network's sysctls are the node's own.
mount --bind proc/sys/net proc/sys/net
mount --rbind proc/sys proc/sys
mount -o remount,bind,ro proc/sys
for dir in run dev; do mount -t tmpfs -o mode=755 tmpfs $dir; done

if unified; then
	mount -t cgroup2 cgroup2 sys/fs/cgroup
else
	mount -t tmpfs -o mode=755 tmpfs sys/fs/cgroup
	for name in "${controllers[@]}"; do mount --mkdir -t cgroup -o "$name" cgroup "sys/fs/cgroup/$name"; done
	mount --mkdir -t cgroup -o none,name=systemd cgroup sys/fs/cgroup/systemd
	mount --mkdir -t cgroup2 cgroup2 sys/fs/cgroup/unified
fi

cp -a /dev/{null,zero,full,random,urandom,tty} dev
# The stand-in shim starts no VM, so a null device will do for KVM.
for device in kvm vhost-vsock vhost-net; do cp -a /dev/null dev/$device; done
mkdir dev/{pts,shm}
ln -s null dev/kmsg
ln -s pts/ptmx dev/ptmx
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts

# The kubelet would set the first three for the whole machine.
fake_sysctl() {
	local file
	file=$(mktemp -p run)
	echo "$2" >"$file"
	chmod 644 "$file"
	mount --bind "$file" "proc/sys/$1"
}
fake_sysctl vm/overcommit_memory 1
fake_sysctl kernel/panic 10
fake_sysctl kernel/panic_on_oops 1
fake_sysctl kernel/random/boot_id "$(</proc/sys/kernel/random/uuid)"

# The caller plugs in eth0, then closes our input.
echo unplugged
cat >/dev/null

mkdir -p .old
pivot_root . .old
cd /
hash -r
umount --lazy .old
rmdir .old
mount --make-rshared /
exec env -i container=lab setpriv --bounding-set -sys_module,-sys_time,-sys_rawio /sbin/init
