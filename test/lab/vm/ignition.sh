#!/bin/bash
# Applies the Ignition config on stdin to an empty root with Ignition's own
# ignition-apply, and prints that root's files and links as a tar. It runs in a
# container, the only place for which ignition-apply is meant.
set -euo pipefail
[ $# = 1 ] || { echo "usage: ignition.sh VM_ROOT <CONFIG >TAR" >&2 && exit 2; }

# shellcheck disable=SC2016 # for the inner shells
exec unshare --mount --pid --net --uts --ipc --fork --kill-child sh -ec '
	mount --bind -o ro "$1" "$1"
	mount -t proc proc "$1/proc"
	mount -t tmpfs tmpfs "$1/tmp"
	exec env -i container=lab PATH=/usr/sbin:/usr/bin chroot "$1" sh -ec "
		cat >/tmp/config.ign
		mkdir -p /tmp/root/etc
		cp /etc/passwd /etc/group /tmp/root/etc
		ignition-apply --root /tmp/root --offline /tmp/config.ign >&2
		cd /tmp/root
		rm etc/passwd etc/group
		find . ! -type d | tar -c -T -"' sh "$1"
