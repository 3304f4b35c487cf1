#!/bin/sh
# Acts as kata-deploy's script does once it has installed: it stays, and its
# preStop hook first calls the API, then restarts the runtime and the kubelet.
set -eu
case $1 in
install)
	trap exit TERM
	busybox sleep 1d &
	wait
	;;
reset)
	echo called >>/host/var/log/archived-reset
	kubectl get node "$NODE_NAME"
	busybox chroot /host /usr/bin/systemctl restart containerd kubelet
	;;
esac
