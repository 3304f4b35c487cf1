#!/bin/bash
# Runs the VM until it reboots or powers off. DIR keeps its disk and console.log
# from one boot to the next. The guest's ssh is at 127.0.0.1:PORT, and the guest
# reaches whatever this network namespace reaches. With nested, the emulated processor
# has AMD's virtualisation, so the guest can have KVM on a machine that has none.
# LAB_VM_TAP makes it a cluster's node: a larger machine, with a second card on that tap.
set -euo pipefail
[ $# -ge 4 ] || { echo "usage: boot.sh DISK_DIR DIR PORT kvm|tcg|nested [KERNEL_ARGUMENT...]" >&2 && exit 2; }
disk=$1 dir=$2 port=$3 accelerator=$4
shift 4

[ -e "$dir/disk.qcow2" ] || qemu-img create -q -f qcow2 -b "$disk/disk.raw" -F raw "$dir/disk.qcow2"
# While busy, an emulated guest counts time in instructions, so that its timeouts
# do not depend on this machine's load.
clock=()
[ "$accelerator" = kvm ] || clock=(-icount 'shift=1,sleep=on')
# With programs always at the same addresses, QEMU translates their code only once.
set -- norandmaps "$@"
cpu=qemu64,+rdrand size=(-smp 1 -m 1536)
if [ "$accelerator" = nested ]; then
	# The vector instructions are slow to emulate.
	accelerator=tcg cpu=EPYC,+svm,+npt,-avx2,-avx,-xsave
fi
if [ -n "${LAB_VM_TAP:-}" ]; then
	# A node shares its clock with the API server, and uses both cores.
	clock=() accelerator=tcg,thread=multi
	size=(-smp 2 -m 5G -netdev "tap,id=lab,ifname=$LAB_VM_TAP,script=no,downscript=no" -device 'virtio-net-pci,netdev=lab,addr=10')
	set -- security=none tsc=reliable "$@"
fi
# On the instruction clock, calibrating this timer takes seconds.
[ ${#clock[@]} = 0 ] || set -- noapictimer "$@"
# NVMe is built into the kernel, so it needs no initrd.
exec qemu-system-x86_64 -accel "$accelerator" "${clock[@]}" -cpu "$cpu" "${size[@]}" \
	-nodefaults -no-reboot -display none \
	-chardev "file,id=console,path=$dir/console.log,append=on" -serial chardev:console \
	-kernel "$disk/vmlinuz" \
	-append "root=/dev/nvme0n1 rootwait rw console=ttyS0 panic=-1 security=selinux enforcing=1 mitigations=off quiet cryptomgr.notests no_timer_check $*" \
	-drive "file=$dir/disk.qcow2,if=none,id=disk,cache=unsafe" -device nvme,drive=disk,serial=lab \
	-nic "user,model=virtio-net-pci,ipv6=off,hostfwd=tcp:127.0.0.1:$port-:22"
