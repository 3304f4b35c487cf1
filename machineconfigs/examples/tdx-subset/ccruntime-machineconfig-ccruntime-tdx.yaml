apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  labels:
    machineconfiguration.openshift.io/role: ccruntime-tdx
  name: 51-ccruntime-ccruntime-tdx
spec:
  config:
    ignition:
      version: 3.2.0
    storage:
      files:
      - contents:
          compression: ""
          source: data:;base64,ewogICJ2ZXJzaW9uIjogMSwKICAicGF5bG9hZEltYWdlIjogInF1YXkuaW8va2F0YS1jb250YWluZXJzL2thdGEtZGVwbG95OjQuMS4wIiwKICAiY2xhc3NlcyI6IFsKICAgIHsKICAgICAgIm5hbWUiOiAia2F0YS1xZW11LXRkeCIsCiAgICAgICJzbmFwc2hvdHRlciI6ICJueWR1cyIsCiAgICAgICJndWVzdFB1bGwiOiB0cnVlCiAgICB9CiAgXSwKICAia2VybmVsQXJndW1lbnRzIjogWwogICAgImt2bV9pbnRlbC50ZHg9MSIsCiAgICAibm9oaWJlcm5hdGUiCiAgXQp9Cg==
        mode: 384
        overwrite: true
        path: /etc/ccruntime/nodespec.json
      - contents:
          compression: ""
          source: data:,installer%20localhost%2Fccruntime%3Alatest%0Apayload%20quay.io%2Fkata-containers%2Fkata-deploy%3A4.1.0%0A
        mode: 420
        overwrite: true
        path: /etc/ccruntime/images
      - contents:
          compression: ""
          source: data:,%23%20Managed%20by%20ccruntime.%20Change%20the%20CcRuntime%2C%20not%20this%20file.%0A%0A%5Bcrio%5D%0Astorage_option%20%3D%20%5B%22overlay.skip_mount_home%3Dtrue%22%5D%0A%0A%5Bcrio.runtime.runtimes.kata-qemu-tdx%5D%0Aruntime_type%20%3D%20%22vm%22%0Aruntime_path%20%3D%20%22%2Fopt%2Fkata%2Fbin%2Fcontainerd-shim-kata-v2%22%0Aruntime_config_path%20%3D%20%22%2Fopt%2Fkata%2Fshare%2Fdefaults%2Fkata-containers%2Fruntimes%2Fqemu-tdx%2Fconfiguration-qemu-tdx.toml%22%0Aruntime_root%20%3D%20%22%2Frun%2Fvc%22%0Aprivileged_without_host_devices%20%3D%20true%0Aruntime_pull_image%20%3D%20true%0A
        mode: 420
        overwrite: true
        path: /etc/crio/crio.conf.d/50-ccruntime.conf
      - contents:
          compression: ""
          source: data:;base64,IyBNYW5hZ2VkIGJ5IGNjcnVudGltZSwgd2hpY2ggcmVnaXN0ZXJzIHRoZXNlIHJ1bGVzIGFuZCBhcHBsaWVzIHRoZW0uCi8odmFyLyk/b3B0L2thdGEvYmluKC8uKik/CXN5c3RlbV91Om9iamVjdF9yOnFlbXVfZXhlY190OnMwCi8odmFyLyk/b3B0L2thdGEvbGliZXhlYygvLiopPwlzeXN0ZW1fdTpvYmplY3RfcjpxZW11X2V4ZWNfdDpzMAovKHZhci8pP29wdC9rYXRhL3J1bnRpbWUtcnMvYmluKC8uKik/CXN5c3RlbV91Om9iamVjdF9yOnFlbXVfZXhlY190OnMwCi8odmFyLyk/b3B0L2thdGEvc2hhcmUvYWF2bWYoLy4qKT8Jc3lzdGVtX3U6b2JqZWN0X3I6cWVtdV9leGVjX3Q6czAKLyh2YXIvKT9vcHQva2F0YS9zaGFyZS9rYXRhLS4qKC8uKik/CXN5c3RlbV91Om9iamVjdF9yOnFlbXVfZXhlY190OnMwCi8odmFyLyk/b3B0L2thdGEvc2hhcmUvb3ZtZigvLiopPwlzeXN0ZW1fdTpvYmplY3RfcjpxZW11X2V4ZWNfdDpzMAovKHZhci8pP29wdC9rYXRhL3NoYXJlL3RkdmYoLy4qKT8Jc3lzdGVtX3U6b2JqZWN0X3I6cWVtdV9leGVjX3Q6czAKLyh2YXIvKT9vcHQva2F0YS9ueWR1cy1zbmFwc2hvdHRlcigvLiopPwlzeXN0ZW1fdTpvYmplY3RfcjpiaW5fdDpzMAo=
        mode: 420
        overwrite: true
        path: /etc/ccruntime/file_contexts
      - contents:
          compression: ""
          source: data:;base64,IyEvYmluL2Jhc2gKIyBJbnN0YWxscyB0aGUgbm9kZSBzcGVjIHdpdGggdGhlIGhvc3QncyBwb2RtYW4sIHNvIHRoYXQgdGhlIGNsdXN0ZXIncyBtaXJyb3JzLAojIHB1bGwgc2VjcmV0LCBwcm94eSBhbmQgc2lnbmF0dXJlIHBvbGljeSBhcHBseS4KIwojICAgYm9vdC5zaCBib290ICAgIGJlZm9yZSBDUkktTyBzdGFydHM7IHJlc3RhcnRzIG5vdGhpbmcKIyAgIGJvb3Quc2ggcmV0cnkgICBmcm9tIHRoZSB0aW1lciwgYWZ0ZXIgYSBmYWlsdXJlOyByZXN0YXJ0cyBDUkktTyBvbmNlIGluc3RhbGxlZApzZXQgLWV1byBwaXBlZmFpbAoKcmVhZG9ubHkgY29uZmlnPS9ldGMvY2NydW50aW1lCnJlYWRvbmx5IHN0YXRlPS92YXIvbGliL2NjcnVudGltZQpyZWFkb25seSBydW49L3J1bi9jY3J1bnRpbWUtYm9vdApyZWFkb25seSBwdWxsX3NlY3JldD0vdmFyL2xpYi9rdWJlbGV0L2NvbmZpZy5qc29uCm1vdW50ZWQ9KCkKY2F1c2U9InRoZSBpbnN0YWxsIHdhcyBzdG9wcGVkIG9yIHJhbiBvdXQgb2YgdGltZSIKCmlzX2luc3RhbGxlZCgpIHsKICBsb2NhbCBzdW0KICBzdW09JChzaGEyNTZzdW0gPCIkY29uZmlnL25vZGVzcGVjLmpzb24iKQogIFtbIC1mICRzdGF0ZS9yZXZpc2lvbiAmJiAkKDwiJHN0YXRlL3JldmlzaW9uIikgPT0gIiR7c3VtOjA6MTZ9IiBdXQp9CgojIGF0dGVtcHQgV0hBVCBDT01NQU5ELi4uIGxlYXZlcyB0aGUgY29tbWFuZCdzIG91dHB1dCBpbiAkcnVuL291dCwgb3IgZXhpdHMgd2l0aCB0aGUgY2F1c2UuCmF0dGVtcHQoKSB7CiAgbG9jYWwgd2hhdD0kMSBzdGF0dXM9MAogIHNoaWZ0CiAgIiRAIiA8L2Rldi9udWxsID4iJHJ1bi9vdXQiIDI+IiRydW4vZXJyIiB8fCBzdGF0dXM9JD8KICBjYXQgIiRydW4vZXJyIiA+JjIKICBpZiAoKHN0YXR1cyAhPSAwKSk7IHRoZW4KICAgIFtbIC1zICRydW4vZXJyIF1dIHx8IGNwICIkcnVuL291dCIgIiRydW4vZXJyIgogICAgKChzdGF0dXMgIT0gMTI0KSkgfHwgZWNobyAidGltZWQgb3V0IiA+IiRydW4vZXJyIgogICAgY2F1c2U9ImNhbm5vdCAkd2hhdDogJCh0YWlsIC1uIDMgIiRydW4vZXJyIiB8IHRhaWwgLWMgOTAwKSIKICAgIGV4aXQgMQogIGZpCn0KCmZpbmlzaCgpIHsKICBsb2NhbCBzdGF0dXM9JD8gaW1hZ2UKICBpZiAoKHN0YXR1cyA9PSAwKSk7IHRoZW4KICAgIHJtIC1mICIkc3RhdGUvYm9vdC1lcnJvciIKICBlbHNlCiAgICBlY2hvICIkY2F1c2UiID4mMgogICAgZWNobyAiJGNhdXNlIiA+IiRzdGF0ZS9ib290LWVycm9yIiB8fCB0cnVlCiAgZmkKICBybSAtcmYgIiRzdGF0ZS9ib290IiAiJHJ1bi9pbWFnZXMiCiAgZm9yIGltYWdlIGluICIke21vdW50ZWRbQF19IjsgZG8KICAgIHRpbWVvdXQgMjAgcG9kbWFuIGltYWdlIHVubW91bnQgLS0gIiRpbWFnZSIgPi9kZXYvbnVsbCB8fCB0cnVlCiAgZG9uZQp9CgojIGZldGNoIEtJTkQgSU1BR0UgREVBRExJTkUgbGlua3MgJHJ1bi9pbWFnZXMvS0lORCB0byB0aGUgaW1hZ2UncyByb290IGZpbGVzeXN0ZW0uCmZldGNoKCkgewogIGxvY2FsIGtpbmQ9JDEgaW1hZ2U9JDIgbGVmdD0kKCgkMyAtIFNFQ09ORFMpKSBhdXRoPSgpCiAgaWYgISBwb2RtYW4gaW1hZ2UgZXhpc3RzIC0tICIkaW1hZ2UiIDwvZGV2L251bGw7IHRoZW4KICAgIFtbICEgLXMgJHB1bGxfc2VjcmV0IF1dIHx8IGF1dGg9KC0tYXV0aGZpbGUgIiRwdWxsX3NlY3JldCIpCiAgICBhdHRlbXB0ICJwdWxsICRpbWFnZSIgdGltZW91dCAkKChsZWZ0ID4gMSA/IGxlZnQgOiAxKSkgcG9kbWFuIHB1bGwgLS1xdWlldCAiJHthdXRoW0BdfSIgLS0gIiRpbWFnZSIKICBmaQogIGF0dGVtcHQgIm1vdW50ICRpbWFnZSIgcG9kbWFuIGltYWdlIG1vdW50IC0tICIkaW1hZ2UiCiAgbW91bnRlZCs9KCIkaW1hZ2UiKQogIGxuIC1zICIkKDwiJHJ1bi9vdXQiKSIgIiRydW4vaW1hZ2VzLyRraW5kIgp9CgojIGluc3RhbGxfc3BlYyBERUFETElORSBnaXZlcyB0aGUgcHVsbHMgdW50aWwgREVBRExJTkUsIGluIHNlY29uZHMgc2luY2UgdGhlIHNjcmlwdCBiZWdhbi4KaW5zdGFsbF9zcGVjKCkgewogIGxvY2FsIGtpbmQgaW1hZ2UgaW5zdGFsbGVyPSRzdGF0ZS9ib290L2NjcnVudGltZS1ub2RlCiAgbG9jYWwgYXJndW1lbnRzPShhcHBseSAtLW5vLXJlc3RhcnQgLS1zcGVjICIkY29uZmlnL25vZGVzcGVjLmpzb24iKQogIHRyYXAgZmluaXNoIEVYSVQKICB0cmFwICdleGl0IDEnIFRFUk0gSU5UCiAgcm0gLXJmICIkc3RhdGUvYm9vdCIgIiRydW4vaW1hZ2VzIgogIG1rZGlyIC1wICIkcnVuL2ltYWdlcy9vdmVycmlkZXMiCiAgYXR0ZW1wdCAid3JpdGUgdG8gJHN0YXRlIiBta2RpciAtcCAiJHN0YXRlL2Jvb3QiCgogIHdoaWxlIHJlYWQgLXIga2luZCBpbWFnZTsgZG8KICAgIGNhc2UgJGtpbmQgaW4KICAgICAgaW5zdGFsbGVyKSA7OwogICAgICBwYXlsb2FkKSBhcmd1bWVudHMrPSgtLXBheWxvYWQgIiRydW4vaW1hZ2VzL3BheWxvYWQvIikgOzsKICAgICAgKikga2luZD1vdmVycmlkZXMvJGtpbmQgOzsKICAgIGVzYWMKICAgIGZldGNoICIka2luZCIgIiRpbWFnZSIgIiQxIgogIGRvbmUgPCIkY29uZmlnL2ltYWdlcyIKICBbWyAteiAkKGxzICIkcnVuL2ltYWdlcy9vdmVycmlkZXMiKSBdXSB8fCBhcmd1bWVudHMrPSgtLW92ZXJyaWRlcyAiJHJ1bi9pbWFnZXMvb3ZlcnJpZGVzIikKCiAgYXR0ZW1wdCAidGFrZSB0aGUgaW5zdGFsbGVyIG91dCBvZiBpdHMgaW1hZ2UiIGluc3RhbGwgLW0gMDc1NSAiJHJ1bi9pbWFnZXMvaW5zdGFsbGVyL3Vzci9iaW4vY2NydW50aW1lLW5vZGUiICIkaW5zdGFsbGVyIgogIFtbICEgLWUgL3N5cy9mcy9zZWxpbnV4L2VuZm9yY2UgXV0gfHwgYXR0ZW1wdCAibGFiZWwgdGhlIGluc3RhbGxlciIgY2hjb24gLXQgYmluX3QgIiRpbnN0YWxsZXIiCiAgdG91Y2ggIiRydW4vaW5zdGFsbGVyLXJhbiIKICBhdHRlbXB0ICJpbnN0YWxsIEthdGEiICIkaW5zdGFsbGVyIiAiJHthcmd1bWVudHNbQF19IgogIGNhdCAiJHJ1bi9vdXQiCn0KCnJldHJ5KCkgewogIGlmICEgaXNfaW5zdGFsbGVkOyB0aGVuCiAgICAjIEEgcmVnaXN0cnkgbWF5IGJlIGJhY2sgYXQgYW55IG1vbWVudCwgYnV0IHdoYXQgdGhlIGluc3RhbGxlciByZWZ1c2VkCiAgICAjIHNlbGRvbSBtZW5kcyBzbyBzb29uLCBhbmQgZWFjaCBydW4gb2YgaXQgaXMgY29zdGx5LgogICAgW1sgLXogJChmaW5kICIkcnVuIiAtbmFtZSBpbnN0YWxsZXItcmFuIC1tbWluIC01KSBdXSB8fCByZXR1cm4gMAogICAgdG91Y2ggIiRydW4vcmVzdGFydC1kdWUiCiAgICBpbnN0YWxsX3NwZWMgMzYwMAogIGZpCiAgIyBDUkktTyBza2lwcGVkIHRoZSBoYW5kbGVycyB3aG9zZSBmaWxlcyB3ZXJlIG1pc3NpbmcsIGFuZCBhIHJlbG9hZCBkb2VzIG5vdCBhZGQgdGhlbS4KICBpZiBbWyAtZSAkcnVuL3Jlc3RhcnQtZHVlIF1dOyB0aGVuCiAgICBjYXVzZT0iS2F0YSBpcyBpbnN0YWxsZWQsIGJ1dCBDUkktTyBkaWQgbm90IHJlc3RhcnQ6IHNlZSBqb3VybmFsY3RsIC11IGNyaW8iCiAgICBzeXN0ZW1jdGwgdHJ5LXJlc3RhcnQgY3Jpby5zZXJ2aWNlCiAgICBybSAiJHJ1bi9yZXN0YXJ0LWR1ZSIKICBmaQogIHJtIC1mICIkc3RhdGUvYm9vdC1lcnJvciIKICBzeXN0ZW1jdGwgcmVzZXQtZmFpbGVkIGNjcnVudGltZS1pbnN0YWxsLnNlcnZpY2UgfHwgdHJ1ZQogIHN5c3RlbWN0bCBzdG9wIC0tbm8tYmxvY2sgY2NydW50aW1lLXJldHJ5LnRpbWVyCn0KCm1rZGlyIC1wICIkcnVuIgpjYXNlICR7MS19IGluCiAgIyBDUkktTyB3YWl0cyBmb3IgdGhpcywgc28gYSBzbG93IHB1bGwgaXMgbGVmdCB0byB0aGUgdGltZXIuCiAgYm9vdCkgaWYgaXNfaW5zdGFsbGVkOyB0aGVuIHJtIC1mICIkc3RhdGUvYm9vdC1lcnJvciI7IGVsc2UgaW5zdGFsbF9zcGVjIDE4MDsgZmkgOzsKICByZXRyeSkgcmV0cnkgOzsKICAqKSBlY2hvICJ1c2FnZTogYm9vdC5zaCBib290fHJldHJ5IiA+JjI7IGV4aXQgMiA7Owplc2FjCg==
        mode: 420
        overwrite: true
        path: /etc/ccruntime/boot.sh
    systemd:
      units:
      - contents: |
          [Unit]
          Description=Install Kata Containers
          # crio-wipe may empty the storage that podman shares, and the others may
          # rebuild the network or reboot the node. Nothing requires this unit, so CRI-O
          # starts however it ends.
          Wants=network-online.target crio-wipe.service
          After=network-online.target crio-wipe.service
          After=machine-config-daemon-firstboot.service nodeip-configuration.service
          After=ovs-configuration.service kubelet-dependencies.target
          After=kata-osbuilder-generate.service
          Before=crio.service
          OnFailure=ccruntime-retry.timer

          [Service]
          Type=oneshot
          RemainAfterExit=yes
          EnvironmentFile=-/etc/mco/proxy.env
          ExecStart=/bin/bash /etc/ccruntime/boot.sh boot
          SyslogIdentifier=ccruntime
          TimeoutStartSec=10min
          TimeoutStopSec=30s

          [Install]
          WantedBy=multi-user.target
        enabled: true
        name: ccruntime-install.service
      - contents: |
          [Unit]
          Description=Try again to install Kata Containers
          After=ccruntime-install.service

          [Service]
          Type=oneshot
          EnvironmentFile=-/etc/mco/proxy.env
          ExecStart=/bin/bash /etc/ccruntime/boot.sh retry
          SyslogIdentifier=ccruntime
          TimeoutStartSec=90min
          TimeoutStopSec=30s
        name: ccruntime-retry.service
      - contents: |
          [Unit]
          Description=Keep trying to install Kata Containers after a failure at boot

          [Timer]
          OnActiveSec=15s
          OnUnitInactiveSec=20s
          RandomizedDelaySec=10s
          AccuracySec=1s
        name: ccruntime-retry.timer
  kernelArguments:
  - kvm_intel.tdx=1
  - nohibernate
