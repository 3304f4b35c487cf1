#!/bin/sh
# A custom payload and its hooks, under the archived operator's contract: do the
# work, label the node, and stay. Each step leaves a line in the host's log.
set -eu
step=${1:-$(busybox basename "$0" .sh)}
config=/host/etc/containerd/config.toml
shim=/host/usr/local/bin/containerd-shim-custom-v2
echo "$step $(busybox cat /version) ${GREETING:-}" >>/host/var/log/custom-steps

restart_containerd() { busybox chroot /host /usr/bin/systemctl restart containerd; }
label() { kubectl label node "$NODE_NAME" --overwrite "$1"; }

trap exit TERM
case $step in
pre-install) label confidentialcontainers.org/preinstall=done ;;
install)
	# Another node may make it first.
	echo "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: $SHIMS}, handler: $SHIMS}" | kubectl create --validate=false --filename=- ||
		kubectl get runtimeclass "$SHIMS"
	busybox ln -sf /usr/bin/containerd-shim-runc-v2 $shim
	if ! busybox grep -q runtimes.custom $config; then
		printf '%s\n' '[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.custom]' 'runtime_type = "io.containerd.custom.v2"' >>$config
		restart_containerd
	fi
	label lab/custom=true
	;;
cleanup)
	busybox sed -i '/custom/d' $config
	busybox rm -f $shim
	kubectl delete runtimeclass --ignore-not-found "$SHIMS"
	label lab/custom=cleanup
	;;
reset)
	label lab/custom-
	restart_containerd
	;;
post-uninstall) label confidentialcontainers.org/postuninstall=done ;;
esac

busybox sleep 1d &
wait
