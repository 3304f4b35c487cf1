#!/bin/bash
# Prints a directory whose bin/ has the programs that a release needs.
set -euo pipefail
# shellcheck source=test/lab/lib.sh
. "$(dirname "$0")/lib.sh"

environment=$LAB_DIR/../../.ci/release-tools.yaml

install_tools() {
	command -v micromamba >/dev/null || die "needs micromamba, to install cosign, Helm and syft from conda-forge"
	micromamba create --yes --quiet --prefix "$1/env" --file "$environment"
	ln -s env/bin "$1/bin"
}

cached release-tools install_tools "$(<"$environment")"
