#!/bin/bash
# Installs the node spec with the host's podman, so that the cluster's mirrors,
# pull secret, proxy and signature policy apply.
#
#   boot.sh boot    before CRI-O starts; restarts nothing
#   boot.sh watch   as CRI-O starts; brings the node up without the drop-in if need be
#   boot.sh retry   from the timer, after a failure; restarts CRI-O once installed
#   boot.sh update  from a node disruption policy; restarts CRI-O only for other handlers
set -euo pipefail

readonly config=/etc/ccruntime
readonly state=/var/lib/ccruntime
readonly run=/run/ccruntime-boot
readonly crio_config=/etc/crio
readonly drop_in=$crio_config/crio.conf.d/50-ccruntime.conf
readonly kata=/opt/kata
# This holds what handlers printed when CRI-O last started.
readonly loaded=$run/loaded
# This is a copy of the last drop-in with which CRI-O and the kubelet started.
readonly worked=$run/worked
# This notes the last revision with which they did not. The update unit fails while it exists.
readonly undone=$run/undone
readonly fallback=/run/systemd/system/crio.service.d/zz-ccruntime.conf
readonly units=(crio.service kubelet.service)
readonly mode=${1-}
readonly overlay=/var/lib/containers/storage/overlay
readonly pull_secret=/var/lib/kubelet/config.json
mounted=()
# How long a unit may take to start, and the last one that we waited for.
patience=2m
stopped=
# What a failure at this point would record. The reason is for programs, and the cause for people.
reason=Stopped
cause="the install was stopped or ran out of time"

revision() { sha256sum <"$config/nodespec.json" | cut -c 1-16; }

is_installed() { [[ -f $state/revision && $(<"$state/revision") == "$(revision)" ]]; }

# checksum covers the node spec and all of CRI-O's configuration, so that a correction to either is tried.
checksum() { find -L "$config/nodespec.json" "$crio_config" -type f -exec sha256sum {} + | sort | sha256sum | cut -c 1-16; }

is_undone() { [[ -e $undone ]] && grep -qx "files: $(checksum)" "$undone"; }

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
  # Before OpenShift 4.14 podman makes this mount private, which hides new containers from Kata's shim.
  mount --make-shared "$overlay" 2>/dev/null || true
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

# start_stopped starts the units that should be running. The kubelet
# requires CRI-O, so one failed start of CRI-O leaves it down for good.
start_stopped() {
  local unit
  for unit in "${units[@]}"; do
    [[ -e $run/$unit.wanted ]] || continue
    stopped=$unit
    systemctl reset-failed "$unit" || true
    timeout "$patience" systemctl start "$unit" || return
  done
  rm -f "$run"/*.wanted
}

# fall_back points CRI-O at a copy of its drop-ins, in which ours is the last that worked in this boot, or is missing.
# The MCO's own file must stay as it is: the MCO takes no update, not even a rollback, while a file of its own differs.
fall_back() {
  local copy=$run/crio.conf.d
  rm -rf "$copy"
  cp -RL "${drop_in%/*}" "$copy" || true
  rm -f "$copy/${drop_in##*/}"
  [[ ! -e $worked || $(<"$worked") == "$(<"$drop_in")" ]] || cp "$worked" "$copy/${drop_in##*/}"
  mkdir -p "${fallback%/*}"
  printf '[Service]\nEnvironment=CONTAINER_CONFIG_DIR=%s\n' "$copy" >"$fallback"
  systemctl daemon-reload
}

end_fallback() {
  [[ -e $fallback ]] || return 0
  rm "$fallback"
  systemctl daemon-reload
}

# heal follows a start that has failed twice. CRI-O stays on the fallback only if that brings the node back.
heal() {
  local said
  journalctl --sync || true
  said=$(journalctl --boot --quiet --output cat --lines 2 "_SYSTEMD_UNIT=$stopped" | tail -c 600) || true
  printf 'version: 1\nrevision: %s\nfiles: %s\nmessage: %s\n' "$(revision)" "$(checksum)" \
    "$stopped did not start with this revision's CRI-O drop-in, and said: ${said:-nothing}" | tee "$undone.new" >&2
  rm -f "$loaded"
  fall_back
  timeout "$patience" systemctl restart crio.service || true
  if start_stopped; then
    mv "$undone.new" "$undone"
    return
  fi
  end_fallback
  systemctl restart --no-block crio.service || true
  handlers >"$loaded"
  # The drop-in is not to blame. After an update the new files still may be, and the MCO can take those back.
  [[ $mode != update ]] || mv "$undone.new" "$undone"
}

note_success() {
  handlers >"$loaded"
  if systemctl is-active --quiet crio.service; then cp "$drop_in" "$worked"; fi
}

# CRI-O skips the handlers whose files are missing when it starts, and a reload does not add them.
restart_crio() {
  local unit
  for unit in "${units[@]}"; do
    if systemctl is-active --quiet "$unit"; then touch "$run/$unit.wanted"; fi
  done
  rm -f "$loaded"
  end_fallback
  timeout "$patience" systemctl try-restart crio.service || true
  if start_stopped; then note_success; else heal; fi
}

# catch_up DEADLINE installs on a running node. It leaves CRI-O alone unless that has worked.
catch_up() {
  is_installed || install_spec "$1"
  rm -f "$run/installer-ran"
  reason=HostError
  cause="Kata is installed, but CRI-O or the kubelet did not start again: see journalctl -u crio -u kubelet"
  [[ -e $loaded && $(<"$loaded") == "$(handlers)" ]] || restart_crio
  start_stopped
  # The timer goes on while it waits for other files.
  [[ ! -e $fallback ]] || return 0
  systemctl reset-failed ccruntime-{install,watch,update}.service || true
  systemctl stop --no-block ccruntime-retry.timer
}

# watch_boot waits for the boot's own start of CRI-O and the kubelet. After a crash, CRI-O may first repair its storage.
watch_boot() {
  local unit patience=5m
  systemctl is-enabled --quiet kubelet.service || return 0
  for unit in "${units[@]}"; do touch "$run/$unit.wanted"; done
  if start_stopped || { sleep 10 && start_stopped; }; then
    cp "$drop_in" "$worked"
  else
    heal
    exit 1
  fi
}

mkdir -p "$run"
case $mode in
  boot)
    if is_installed; then
      rm -f "$state/boot-error"
      handlers >"$loaded" || true
      exit
    fi
    work=(install_at_boot)
    ;;
  watch)
    watch_boot
    exit
    ;;
  retry)
    start_stopped || true
    if is_undone; then exit; fi
    # A registry may be back at any moment, but what the installer refused
    # seldom mends so soon, and each run of it is costly.
    is_installed || [[ -z $(find "$run" -name installer-ran -mmin -5) ]] || exit 0
    work=(catch_up 3600)
    ;;
  update)
    # The MCO repeats a failed update each minute. One that comes after a pause is the admin's retry.
    if is_undone && [[ -n $(find "$undone" -mmin -5) ]]; then
      touch "$undone"
      exit
    fi
    rm -f "$run/installer-ran" "$undone"
    work=(catch_up 600)
    ;;
  *) echo "usage: boot.sh boot|watch|retry|update" >&2; exit 2 ;;
esac
trap finish EXIT
trap 'exit 1' TERM INT
"${work[@]}"
