#!/bin/bash
# Prints kvm if the VM boots and powers off with it twice in a row, else tcg.
# Some machines have a /dev/kvm that opens, and then hangs or crashes a guest.
set -euo pipefail
# shellcheck source=test/lab/lib.sh
. "$(dirname "$0")/../lib.sh"

try_kvm() {
	local out=$1 accelerator=kvm
	for _ in 1 2; do
		: >"$out/console.log"
		if ! timeout -k 5 20 "$LAB_DIR/netns.sh" "$LAB_DIR/vm/boot.sh" "$disk" "$out" 2222 kvm systemd.run=/bin/true systemd.run_success_action=poweroff ||
			! grep -q 'reboot: Power down' "$out/console.log"; then
			accelerator=tcg
			break
		fi
	done
	rm -f "$out/disk.qcow2"
	echo $accelerator >"$out/accelerator"
}

if [ ! -w /dev/kvm ] || ! grep -qwE 'vmx|svm' /proc/cpuinfo; then
	echo tcg
	exit
fi
disk=$("$LAB_DIR/vm/disk.sh")
cached vm-accelerator try_kvm "$disk" "$(cat /proc/sys/kernel/random/boot_id)" | {
	read -r trial
	cat "$trial/accelerator"
}
