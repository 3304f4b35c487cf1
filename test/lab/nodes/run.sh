#!/bin/bash
# Runs a command that starts nodes, in network, mount and process namespaces of
# its own, and takes away all that it leaves, however it ends. For example:
#   go test -tags e2e -exec "$PWD/test/lab/nodes/run.sh" ./test/e2e/nodes
set -euo pipefail
# shellcheck source=test/lab/lib.sh
. "$(dirname "$0")/../lib.sh"

[ $# -gt 0 ] || die "usage: run.sh COMMAND [ARGUMENT...]"
CCRUNTIME_LAB_ASSETS=$("$LAB_DIR/nodes/prepare.sh")
# Beside the cached root, so that nodes can share its files by hard link.
CCRUNTIME_LAB_WORK=$(mktemp -d "$LAB_CACHE/run-XXXXXX")
export CCRUNTIME_LAB_ASSETS CCRUNTIME_LAB_WORK
cgroups=$CCRUNTIME_LAB_WORK/cgroups
: >"$cgroups"

clean_up() {
	if [ -n "${lab:-}" ] && kill -KILL "$lab" 2>/dev/null; then wait "$lab" || true; fi
	local dir
	while read -r dir; do
		# A cgroup is busy until the kernel has ended its last process.
		for _ in $(seq 100); do
			find "$dir" -depth -type d -delete 2>/dev/null && break
			sleep 0.1
		done
		[ ! -d "$dir" ] || echo "run.sh: could not remove the cgroup $dir" >&2
	done <"$cgroups"
	rm -rf --one-file-system "$CCRUNTIME_LAB_WORK"
}
trap clean_up EXIT
trap 'exit 130' INT TERM HUP QUIT

"$LAB_DIR/netns.sh" unshare --mount --pid --fork --kill-child --mount-proc "$@" &
lab=$!
wait "$lab"
