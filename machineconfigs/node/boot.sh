#!/bin/bash
# Installs the node spec with the host's podman, so that the cluster's mirrors,
# pull secret, proxy and signature policy apply.
#
#   boot.sh boot    before CRI-O starts; restarts nothing
#   boot.sh retry   from the timer, after a failure; restarts CRI-O once installed
#   boot.sh update  from a node disruption policy; restarts CRI-O only for other handlers
set -euo pipefail

readonly config=/etc/ccruntime
readonly state=/var/lib/ccruntime
readonly run=/run/ccruntime-boot
readonly drop_in=/etc/crio/crio.conf.d/50-ccruntime.conf
readonly kata=/opt/kata
# This holds what handlers printed when CRI-O last started.
readonly loaded=$run/loaded
readonly pull_secret=/var/lib/kubelet/config.json
mounted=()
# What a failure at this point would record. The reason is for programs, and the cause for people.
reason=Stopped
cause="the install was stopped or ran out of time"

is_installed() {
  local sum
  sum=$(sha256sum <"$config/nodespec.json")
  [[ -f $state/revision && $(<"$state/revision") == "${sum:0:16}" ]]
}

# handlers prints what decides the handlers that CRI-O would have: its drop-in, and the classes whose files are there.
handlers() {
  cat "$drop_in"
  ls "$kata/current/classes" 2>/dev/null || true
}

# reason_for WHAT says why the last attempt failed. The installer's result has its own reason, before those of its classes.
reason_for() {
  local in_result='"reason":"([A-Za-z]+)"'
  if [[ $1 == pull\ * ]]; then
    echo PullFailed
  elif grep -qi "no space left" "$run/err"; then
    echo NoSpace
  elif [[ $(<"$run/out") =~ $in_result ]]; then
    echo "${BASH_REMATCH[1]}"
  else
    echo HostError
  fi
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
    reason=$(reason_for "$what")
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
    # The installer's verify may be reading the last cause, so that file is replaced in one step.
    if printf 'version: 2\nreason: %s\nmessage: %s\n' "$reason" "$cause" >"$state/boot-error.new"; then
      mv -f "$state/boot-error.new" "$state/boot-error" || true
    fi
  fi
  rm -rf "$state/boot" "$state/boot-error.new" "$run/images"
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
  rm -rf "$state/boot" "$run/images"
  mkdir -p "$run/images/overrides"
  attempt "write to $state" mkdir -p "$state/boot"

  fetch installer "$(sed -n 's/^installer //p' "$config/images")" "$1"
  attempt "take the installer out of its image" install -m 0755 "$run/images/installer/usr/bin/ccruntime-node" "$installer"
  [[ ! -e /sys/fs/selinux/enforce ]] || attempt "label the installer" chcon -t bin_t "$installer"
  # A revision that was staged, or that the node has run before, needs no other image.
  if [[ -d $kata/revisions ]] && "$installer" "${arguments[@]}" </dev/null >"$run/out" 2>"$run/err"; then
    cat "$run/out"
    return
  fi

  while read -r kind image; do
    case $kind in
      installer) continue ;;
      payload) arguments+=(--payload "$run/images/payload/") ;;
      *) kind=overrides/$kind ;;
    esac
    fetch "$kind" "$image" "$1"
  done <"$config/images"
  [[ -z $(ls "$run/images/overrides") ]] || arguments+=(--overrides "$run/images/overrides")

  touch "$run/installer-ran"
  attempt "install Kata" "$installer" "${arguments[@]}"
  cat "$run/out"
}

install_at_boot() {
  # CRI-O waits for this, so a slow pull is left to the timer.
  install_spec 180
  handlers >"$loaded"
}

# start_stopped starts what was running before we restarted CRI-O. The kubelet
# requires CRI-O, so one failed start of CRI-O leaves it down for good.
start_stopped() {
  local unit
  for unit in crio.service kubelet.service; do
    if [[ -e $run/$unit.was-running ]]; then
      systemctl reset-failed "$unit" || true
      systemctl start "$unit" || return
      rm "$run/$unit.was-running"
    fi
  done
}

# CRI-O skips the handlers whose files are missing when it starts, and a reload does not add them.
restart_crio() {
  local unit
  for unit in crio.service kubelet.service; do
    if systemctl is-active --quiet "$unit"; then touch "$run/$unit.was-running"; fi
  done
  systemctl try-restart crio.service || true
  handlers >"$loaded"
}

# catch_up DEADLINE installs on a running node. It leaves CRI-O alone unless that has worked.
catch_up() {
  is_installed || install_spec "$1"
  reason=HostError
  cause="Kata is installed, but CRI-O or the kubelet did not start again: see journalctl -u crio -u kubelet"
  [[ -e $loaded && $(<"$loaded") == "$(handlers)" ]] || restart_crio
  start_stopped
  systemctl reset-failed ccruntime-install.service || true
  systemctl stop --no-block ccruntime-retry.timer
}

mkdir -p "$run"
case ${1-} in
  boot)
    if is_installed; then
      rm -f "$state/boot-error"
      handlers >"$loaded" || true
      exit
    fi
    work=(install_at_boot)
    ;;
  retry)
    start_stopped || true
    # A registry may be back at any moment, but what the installer refused
    # seldom mends so soon, and each run of it is costly.
    is_installed || [[ -z $(find "$run" -name installer-ran -mmin -5) ]] || exit 0
    work=(catch_up 3600)
    ;;
  update)
    rm -f "$run/installer-ran"
    work=(catch_up 600)
    ;;
  *) echo "usage: boot.sh boot|retry|update" >&2; exit 2 ;;
esac
trap finish EXIT
trap 'exit 1' TERM INT
"${work[@]}"
