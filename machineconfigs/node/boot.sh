#!/bin/bash
# Installs the node spec with the host's podman, so that the cluster's mirrors,
# pull secret, proxy and signature policy apply.
#
#   boot.sh boot    before CRI-O starts; restarts nothing
#   boot.sh retry   from the timer, after a failure; restarts CRI-O once installed
set -euo pipefail

readonly config=/etc/ccruntime
readonly state=/var/lib/ccruntime
readonly run=/run/ccruntime-boot
readonly pull_secret=/var/lib/kubelet/config.json
mounted=()
cause="the install was stopped or ran out of time"

is_installed() {
  local sum
  sum=$(sha256sum <"$config/nodespec.json")
  [[ -f $state/revision && $(<"$state/revision") == "${sum:0:16}" ]]
}

# attempt WHAT COMMAND... leaves the command's output in $run/out, or exits with the cause.
attempt() {
  local what=$1 status=0
  shift
  "$@" </dev/null >"$run/out" 2>"$run/err" || status=$?
  cat "$run/err" >&2
  if ((status != 0)); then
    [[ -s $run/err ]] || cp "$run/out" "$run/err"
    ((status != 124)) || echo "timed out" >"$run/err"
    cause="cannot $what: $(tail -n 3 "$run/err" | tail -c 900)"
    exit 1
  fi
}

finish() {
  local status=$? image
  if ((status == 0)); then
    rm -f "$state/boot-error"
  else
    echo "$cause" >&2
    echo "$cause" >"$state/boot-error" || true
  fi
  rm -rf "$state/boot" "$run/images"
  for image in "${mounted[@]}"; do
    timeout 20 podman image unmount -- "$image" >/dev/null || true
  done
}

# fetch KIND IMAGE DEADLINE links $run/images/KIND to the image's root filesystem.
fetch() {
  local kind=$1 image=$2 left=$(($3 - SECONDS)) auth=()
  if ! podman image exists -- "$image" </dev/null; then
    [[ ! -s $pull_secret ]] || auth=(--authfile "$pull_secret")
    attempt "pull $image" timeout $((left > 1 ? left : 1)) podman pull --quiet "${auth[@]}" -- "$image"
  fi
  attempt "mount $image" podman image mount -- "$image"
  mounted+=("$image")
  ln -s "$(<"$run/out")" "$run/images/$kind"
}

# install_spec DEADLINE gives the pulls until DEADLINE, in seconds since the script began.
install_spec() {
  local kind image installer=$state/boot/ccruntime-node
  local arguments=(apply --no-restart --spec "$config/nodespec.json")
  trap finish EXIT
  trap 'exit 1' TERM INT
  rm -rf "$state/boot" "$run/images"
  mkdir -p "$run/images/overrides"
  attempt "write to $state" mkdir -p "$state/boot"

  while read -r kind image; do
    case $kind in
      installer) ;;
      payload) arguments+=(--payload "$run/images/payload/") ;;
      *) kind=overrides/$kind ;;
    esac
    fetch "$kind" "$image" "$1"
  done <"$config/images"
  [[ -z $(ls "$run/images/overrides") ]] || arguments+=(--overrides "$run/images/overrides")

  attempt "take the installer out of its image" install -m 0755 "$run/images/installer/usr/bin/ccruntime-node" "$installer"
  [[ ! -e /sys/fs/selinux/enforce ]] || attempt "label the installer" chcon -t bin_t "$installer"
  touch "$run/installer-ran"
  attempt "install Kata" "$installer" "${arguments[@]}"
  cat "$run/out"
}

retry() {
  if ! is_installed; then
    # A registry may be back at any moment, but what the installer refused
    # seldom mends so soon, and each run of it is costly.
    [[ -z $(find "$run" -name installer-ran -mmin -5) ]] || return 0
    touch "$run/restart-due"
    install_spec 3600
  fi
  # CRI-O skipped the handlers whose files were missing, and a reload does not add them.
  if [[ -e $run/restart-due ]]; then
    cause="Kata is installed, but CRI-O did not restart: see journalctl -u crio"
    systemctl try-restart crio.service
    rm "$run/restart-due"
  fi
  rm -f "$state/boot-error"
  systemctl reset-failed ccruntime-install.service || true
  systemctl stop --no-block ccruntime-retry.timer
}

mkdir -p "$run"
case ${1-} in
  # CRI-O waits for this, so a slow pull is left to the timer.
  boot) if is_installed; then rm -f "$state/boot-error"; else install_spec 180; fi ;;
  retry) retry ;;
  *) echo "usage: boot.sh boot|retry" >&2; exit 2 ;;
esac
