#!/bin/bash
# Runs a command in a new network namespace that has loopback, a bridge br0 at
# 10.77.0.1/24 and no way out. Download and build first, as in:
#   go test -tags e2e -exec "$PWD/test/lab/netns.sh" ./test/e2e/vm
set -euo pipefail
# shellcheck source=test/lab/lib.sh
. "$(dirname "$0")/lib.sh"

[ $# -gt 0 ] || die "usage: netns.sh COMMAND [ARGUMENT...]"
need_root
need_packages iproute2
# shellcheck disable=SC2016 # for the inner shell
CCRUNTIME_LAB_NETNS=1 exec unshare --net sh -ec '
	ip link set lo up
	# Without an address of its own, a bridge takes that of a port. It would change
	# as nodes come and go, and cut off the others until their ARP entries expire.
	ip link add br0 address 02:00:00:00:01:00 type bridge
	ip address add 10.77.0.1/24 dev br0
	ip link set br0 up
	exec "$@"' sh "$@"
