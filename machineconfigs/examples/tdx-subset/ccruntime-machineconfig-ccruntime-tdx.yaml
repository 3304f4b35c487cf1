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
          source: data:;base64,ewogICJ2ZXJzaW9uIjogNCwKICAicGF5bG9hZEltYWdlIjogInF1YXkuaW8va2F0YS1jb250YWluZXJzL2thdGEtZGVwbG95OjQuMS4wIiwKICAiY2xhc3NlcyI6IFsKICAgIHsKICAgICAgIm5hbWUiOiAia2F0YS1xZW11LXRkeCIsCiAgICAgICJzbmFwc2hvdHRlciI6ICJueWR1cyIsCiAgICAgICJndWVzdFB1bGwiOiB0cnVlCiAgICB9CiAgXSwKICAia2VybmVsQXJndW1lbnRzIjogWwogICAgImt2bV9pbnRlbC50ZHg9MSIsCiAgICAibm9oaWJlcm5hdGUiCiAgXQp9Cg==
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
          source: data:,%23%20Managed%20by%20ccruntime.%20Change%20the%20CcRuntime%2C%20not%20this%20file.%0A%0A%5Bcrio%5D%0Astorage_option%20%3D%20%5B%22overlay.skip_mount_home%3Dtrue%22%5D%0A%0A%5Bcrio.runtime.runtimes.kata-qemu-tdx%5D%0Aruntime_type%20%3D%20%22vm%22%0Aruntime_path%20%3D%20%22%2Fopt%2Fkata%2Fcurrent%2Fclasses%2Fkata-qemu-tdx%2Fcontainerd-shim-kata-v2%22%0Aruntime_config_path%20%3D%20%22%2Fopt%2Fkata%2Fcurrent%2Fclasses%2Fkata-qemu-tdx%2Fconfiguration.toml%22%0Aruntime_root%20%3D%20%22%2Frun%2Fvc%22%0Aprivileged_without_host_devices%20%3D%20true%0Aruntime_pull_image%20%3D%20true%0A%0A%5Bcrio.runtime.runtimes.kata-qemu-tdx-next%5D%0Aruntime_type%20%3D%20%22vm%22%0Aruntime_path%20%3D%20%22%2Fopt%2Fkata%2Fnext%2Fclasses%2Fkata-qemu-tdx%2Fcontainerd-shim-kata-v2%22%0Aruntime_config_path%20%3D%20%22%2Fopt%2Fkata%2Fnext%2Fclasses%2Fkata-qemu-tdx%2Fconfiguration.toml%22%0Aruntime_root%20%3D%20%22%2Frun%2Fvc%22%0Aprivileged_without_host_devices%20%3D%20true%0Aruntime_pull_image%20%3D%20true%0A
        mode: 420
        overwrite: true
        path: /etc/crio/crio.conf.d/50-ccruntime.conf
      - contents:
          compression: ""
          source: data:;base64,IyBNYW5hZ2VkIGJ5IGNjcnVudGltZSwgd2hpY2ggcmVnaXN0ZXJzIHRoZXNlIHJ1bGVzIGFuZCBhcHBsaWVzIHRoZW0uCi8odmFyLyk/b3B0L2thdGEoL3JldmlzaW9ucy9bXi9dKyk/L2JpbigvLiopPwlzeXN0ZW1fdTpvYmplY3RfcjpxZW11X2V4ZWNfdDpzMAovKHZhci8pP29wdC9rYXRhKC9yZXZpc2lvbnMvW14vXSspPy9saWJleGVjKC8uKik/CXN5c3RlbV91Om9iamVjdF9yOnFlbXVfZXhlY190OnMwCi8odmFyLyk/b3B0L2thdGEoL3JldmlzaW9ucy9bXi9dKyk/L3J1bnRpbWUtcnMvYmluKC8uKik/CXN5c3RlbV91Om9iamVjdF9yOnFlbXVfZXhlY190OnMwCi8odmFyLyk/b3B0L2thdGEoL3JldmlzaW9ucy9bXi9dKyk/L3NoYXJlL2Fhdm1mKC8uKik/CXN5c3RlbV91Om9iamVjdF9yOnFlbXVfZXhlY190OnMwCi8odmFyLyk/b3B0L2thdGEoL3JldmlzaW9ucy9bXi9dKyk/L3NoYXJlL2thdGEtLiooLy4qKT8Jc3lzdGVtX3U6b2JqZWN0X3I6cWVtdV9leGVjX3Q6czAKLyh2YXIvKT9vcHQva2F0YSgvcmV2aXNpb25zL1teL10rKT8vc2hhcmUvb3ZtZigvLiopPwlzeXN0ZW1fdTpvYmplY3RfcjpxZW11X2V4ZWNfdDpzMAovKHZhci8pP29wdC9rYXRhKC9yZXZpc2lvbnMvW14vXSspPy9zaGFyZS90ZHZmKC8uKik/CXN5c3RlbV91Om9iamVjdF9yOnFlbXVfZXhlY190OnMwCi8odmFyLyk/b3B0L2thdGEoL3JldmlzaW9ucy9bXi9dKyk/L255ZHVzLXNuYXBzaG90dGVyKC8uKik/CXN5c3RlbV91Om9iamVjdF9yOmJpbl90OnMwCg==
        mode: 420
        overwrite: true
        path: /etc/ccruntime/file_contexts
      - contents:
          compression: ""
          source: data:;base64,IyEvYmluL2Jhc2gKIyBJbnN0YWxscyB0aGUgbm9kZSBzcGVjIHdpdGggdGhlIGhvc3QncyBwb2RtYW4sIHNvIHRoYXQgdGhlIGNsdXN0ZXIncyBtaXJyb3JzLAojIHB1bGwgc2VjcmV0LCBwcm94eSBhbmQgc2lnbmF0dXJlIHBvbGljeSBhcHBseS4KIwojICAgYm9vdC5zaCBib290ICAgIGJlZm9yZSBDUkktTyBzdGFydHM7IHJlc3RhcnRzIG5vdGhpbmcKIyAgIGJvb3Quc2ggcmV0cnkgICBmcm9tIHRoZSB0aW1lciwgYWZ0ZXIgYSBmYWlsdXJlOyByZXN0YXJ0cyBDUkktTyBvbmNlIGluc3RhbGxlZAojICAgYm9vdC5zaCB1cGRhdGUgIGZyb20gYSBub2RlIGRpc3J1cHRpb24gcG9saWN5OyByZXN0YXJ0cyBDUkktTyBvbmx5IGZvciBvdGhlciBoYW5kbGVycwpzZXQgLWV1byBwaXBlZmFpbAoKcmVhZG9ubHkgY29uZmlnPS9ldGMvY2NydW50aW1lCnJlYWRvbmx5IHN0YXRlPS92YXIvbGliL2NjcnVudGltZQpyZWFkb25seSBydW49L3J1bi9jY3J1bnRpbWUtYm9vdApyZWFkb25seSBkcm9wX2luPS9ldGMvY3Jpby9jcmlvLmNvbmYuZC81MC1jY3J1bnRpbWUuY29uZgpyZWFkb25seSBrYXRhPS9vcHQva2F0YQojIFRoaXMgaG9sZHMgd2hhdCBoYW5kbGVycyBwcmludGVkIHdoZW4gQ1JJLU8gbGFzdCBzdGFydGVkLgpyZWFkb25seSBsb2FkZWQ9JHJ1bi9sb2FkZWQKcmVhZG9ubHkgcHVsbF9zZWNyZXQ9L3Zhci9saWIva3ViZWxldC9jb25maWcuanNvbgptb3VudGVkPSgpCiMgV2hhdCBhIGZhaWx1cmUgYXQgdGhpcyBwb2ludCB3b3VsZCByZWNvcmQuIFRoZSByZWFzb24gaXMgZm9yIHByb2dyYW1zLCBhbmQgdGhlIGNhdXNlIGZvciBwZW9wbGUuCnJlYXNvbj1TdG9wcGVkCmNhdXNlPSJ0aGUgaW5zdGFsbCB3YXMgc3RvcHBlZCBvciByYW4gb3V0IG9mIHRpbWUiCgppc19pbnN0YWxsZWQoKSB7CiAgbG9jYWwgc3VtCiAgc3VtPSQoc2hhMjU2c3VtIDwiJGNvbmZpZy9ub2Rlc3BlYy5qc29uIikKICBbWyAtZiAkc3RhdGUvcmV2aXNpb24gJiYgJCg8IiRzdGF0ZS9yZXZpc2lvbiIpID09ICIke3N1bTowOjE2fSIgXV0KfQoKIyBoYW5kbGVycyBwcmludHMgd2hhdCBkZWNpZGVzIHRoZSBoYW5kbGVycyB0aGF0IENSSS1PIHdvdWxkIGhhdmU6IGl0cyBkcm9wLWluLCBhbmQgdGhlIGNsYXNzZXMgd2hvc2UgZmlsZXMgYXJlIHRoZXJlLgpoYW5kbGVycygpIHsKICBjYXQgIiRkcm9wX2luIgogIGxzICIka2F0YS9jdXJyZW50L2NsYXNzZXMiIDI+L2Rldi9udWxsIHx8IHRydWUKfQoKIyByZWFzb25fZm9yIFdIQVQgc2F5cyB3aHkgdGhlIGxhc3QgYXR0ZW1wdCBmYWlsZWQuIFRoZSBpbnN0YWxsZXIncyByZXN1bHQgaGFzIGl0cyBvd24gcmVhc29uLCBiZWZvcmUgdGhvc2Ugb2YgaXRzIGNsYXNzZXMuCnJlYXNvbl9mb3IoKSB7CiAgbG9jYWwgaW5fcmVzdWx0PScicmVhc29uIjoiKFtBLVphLXpdKykiJwogIGlmIFtbICQxID09IHB1bGxcICogXV07IHRoZW4KICAgIGVjaG8gUHVsbEZhaWxlZAogIGVsaWYgZ3JlcCAtcWkgIm5vIHNwYWNlIGxlZnQiICIkcnVuL2VyciI7IHRoZW4KICAgIGVjaG8gTm9TcGFjZQogIGVsaWYgW1sgJCg8IiRydW4vb3V0IikgPX4gJGluX3Jlc3VsdCBdXTsgdGhlbgogICAgZWNobyAiJHtCQVNIX1JFTUFUQ0hbMV19IgogIGVsc2UKICAgIGVjaG8gSG9zdEVycm9yCiAgZmkKfQoKIyBhdHRlbXB0IFdIQVQgQ09NTUFORC4uLiBsZWF2ZXMgdGhlIGNvbW1hbmQncyBvdXRwdXQgaW4gJHJ1bi9vdXQsIG9yIGV4aXRzIHdpdGggdGhlIGNhdXNlLgphdHRlbXB0KCkgewogIGxvY2FsIHdoYXQ9JDEgc3RhdHVzPTAKICBzaGlmdAogICIkQCIgPC9kZXYvbnVsbCA+IiRydW4vb3V0IiAyPiIkcnVuL2VyciIgfHwgc3RhdHVzPSQ/CiAgY2F0ICIkcnVuL2VyciIgPiYyCiAgaWYgKChzdGF0dXMgIT0gMCkpOyB0aGVuCiAgICBbWyAtcyAkcnVuL2VyciBdXSB8fCBjcCAiJHJ1bi9vdXQiICIkcnVuL2VyciIKICAgICgoc3RhdHVzICE9IDEyNCkpIHx8IGVjaG8gInRpbWVkIG91dCIgPiIkcnVuL2VyciIKICAgIHJlYXNvbj0kKHJlYXNvbl9mb3IgIiR3aGF0IikKICAgIGNhdXNlPSJjYW5ub3QgJHdoYXQ6ICQodGFpbCAtbiAzICIkcnVuL2VyciIgfCB0YWlsIC1jIDkwMCkiCiAgICBleGl0IDEKICBmaQp9CgpmaW5pc2goKSB7CiAgbG9jYWwgc3RhdHVzPSQ/IGltYWdlCiAgaWYgKChzdGF0dXMgPT0gMCkpOyB0aGVuCiAgICBybSAtZiAiJHN0YXRlL2Jvb3QtZXJyb3IiCiAgZWxzZQogICAgZWNobyAiJGNhdXNlIiA+JjIKICAgICMgVGhlIGluc3RhbGxlcidzIHZlcmlmeSBtYXkgYmUgcmVhZGluZyB0aGUgbGFzdCBjYXVzZSwgc28gdGhhdCBmaWxlIGlzIHJlcGxhY2VkIGluIG9uZSBzdGVwLgogICAgaWYgcHJpbnRmICd2ZXJzaW9uOiAyXG5yZWFzb246ICVzXG5tZXNzYWdlOiAlc1xuJyAiJHJlYXNvbiIgIiRjYXVzZSIgPiIkc3RhdGUvYm9vdC1lcnJvci5uZXciOyB0aGVuCiAgICAgIG12IC1mICIkc3RhdGUvYm9vdC1lcnJvci5uZXciICIkc3RhdGUvYm9vdC1lcnJvciIgfHwgdHJ1ZQogICAgZmkKICBmaQogIHJtIC1yZiAiJHN0YXRlL2Jvb3QiICIkc3RhdGUvYm9vdC1lcnJvci5uZXciICIkcnVuL2ltYWdlcyIKICBmb3IgaW1hZ2UgaW4gIiR7bW91bnRlZFtAXX0iOyBkbwogICAgdGltZW91dCAyMCBwb2RtYW4gaW1hZ2UgdW5tb3VudCAtLSAiJGltYWdlIiA+L2Rldi9udWxsIHx8IHRydWUKICBkb25lCn0KCiMgZmV0Y2ggS0lORCBJTUFHRSBERUFETElORSBsaW5rcyAkcnVuL2ltYWdlcy9LSU5EIHRvIHRoZSBpbWFnZSdzIHJvb3QgZmlsZXN5c3RlbS4KZmV0Y2goKSB7CiAgbG9jYWwga2luZD0kMSBpbWFnZT0kMiBsZWZ0PSQoKCQzIC0gU0VDT05EUykpIGF1dGg9KCkKICBpZiAhIHBvZG1hbiBpbWFnZSBleGlzdHMgLS0gIiRpbWFnZSIgPC9kZXYvbnVsbDsgdGhlbgogICAgW1sgISAtcyAkcHVsbF9zZWNyZXQgXV0gfHwgYXV0aD0oLS1hdXRoZmlsZSAiJHB1bGxfc2VjcmV0IikKICAgIGF0dGVtcHQgInB1bGwgJGltYWdlIiB0aW1lb3V0ICQoKGxlZnQgPiAxID8gbGVmdCA6IDEpKSBwb2RtYW4gcHVsbCAtLXF1aWV0ICIke2F1dGhbQF19IiAtLSAiJGltYWdlIgogIGZpCiAgYXR0ZW1wdCAibW91bnQgJGltYWdlIiBwb2RtYW4gaW1hZ2UgbW91bnQgLS0gIiRpbWFnZSIKICBtb3VudGVkKz0oIiRpbWFnZSIpCiAgbG4gLXMgIiQoPCIkcnVuL291dCIpIiAiJHJ1bi9pbWFnZXMvJGtpbmQiCn0KCiMgaW5zdGFsbF9zcGVjIERFQURMSU5FIGdpdmVzIHRoZSBwdWxscyB1bnRpbCBERUFETElORSwgaW4gc2Vjb25kcyBzaW5jZSB0aGUgc2NyaXB0IGJlZ2FuLgppbnN0YWxsX3NwZWMoKSB7CiAgbG9jYWwga2luZCBpbWFnZSBpbnN0YWxsZXI9JHN0YXRlL2Jvb3QvY2NydW50aW1lLW5vZGUKICBsb2NhbCBhcmd1bWVudHM9KGFwcGx5IC0tbm8tcmVzdGFydCAtLXNwZWMgIiRjb25maWcvbm9kZXNwZWMuanNvbiIpCiAgcm0gLXJmICIkc3RhdGUvYm9vdCIgIiRydW4vaW1hZ2VzIgogIG1rZGlyIC1wICIkcnVuL2ltYWdlcy9vdmVycmlkZXMiCiAgYXR0ZW1wdCAid3JpdGUgdG8gJHN0YXRlIiBta2RpciAtcCAiJHN0YXRlL2Jvb3QiCgogIGZldGNoIGluc3RhbGxlciAiJChzZWQgLW4gJ3MvXmluc3RhbGxlciAvL3AnICIkY29uZmlnL2ltYWdlcyIpIiAiJDEiCiAgYXR0ZW1wdCAidGFrZSB0aGUgaW5zdGFsbGVyIG91dCBvZiBpdHMgaW1hZ2UiIGluc3RhbGwgLW0gMDc1NSAiJHJ1bi9pbWFnZXMvaW5zdGFsbGVyL3Vzci9iaW4vY2NydW50aW1lLW5vZGUiICIkaW5zdGFsbGVyIgogIFtbICEgLWUgL3N5cy9mcy9zZWxpbnV4L2VuZm9yY2UgXV0gfHwgYXR0ZW1wdCAibGFiZWwgdGhlIGluc3RhbGxlciIgY2hjb24gLXQgYmluX3QgIiRpbnN0YWxsZXIiCiAgIyBBIHJldmlzaW9uIHRoYXQgd2FzIHN0YWdlZCwgb3IgdGhhdCB0aGUgbm9kZSBoYXMgcnVuIGJlZm9yZSwgbmVlZHMgbm8gb3RoZXIgaW1hZ2UuCiAgaWYgW1sgLWQgJGthdGEvcmV2aXNpb25zIF1dICYmICIkaW5zdGFsbGVyIiAiJHthcmd1bWVudHNbQF19IiA8L2Rldi9udWxsID4iJHJ1bi9vdXQiIDI+IiRydW4vZXJyIjsgdGhlbgogICAgY2F0ICIkcnVuL291dCIKICAgIHJldHVybgogIGZpCgogIHdoaWxlIHJlYWQgLXIga2luZCBpbWFnZTsgZG8KICAgIGNhc2UgJGtpbmQgaW4KICAgICAgaW5zdGFsbGVyKSBjb250aW51ZSA7OwogICAgICBwYXlsb2FkKSBhcmd1bWVudHMrPSgtLXBheWxvYWQgIiRydW4vaW1hZ2VzL3BheWxvYWQvIikgOzsKICAgICAgKikga2luZD1vdmVycmlkZXMvJGtpbmQgOzsKICAgIGVzYWMKICAgIGZldGNoICIka2luZCIgIiRpbWFnZSIgIiQxIgogIGRvbmUgPCIkY29uZmlnL2ltYWdlcyIKICBbWyAteiAkKGxzICIkcnVuL2ltYWdlcy9vdmVycmlkZXMiKSBdXSB8fCBhcmd1bWVudHMrPSgtLW92ZXJyaWRlcyAiJHJ1bi9pbWFnZXMvb3ZlcnJpZGVzIikKCiAgdG91Y2ggIiRydW4vaW5zdGFsbGVyLXJhbiIKICBhdHRlbXB0ICJpbnN0YWxsIEthdGEiICIkaW5zdGFsbGVyIiAiJHthcmd1bWVudHNbQF19IgogIGNhdCAiJHJ1bi9vdXQiCn0KCmluc3RhbGxfYXRfYm9vdCgpIHsKICAjIENSSS1PIHdhaXRzIGZvciB0aGlzLCBzbyBhIHNsb3cgcHVsbCBpcyBsZWZ0IHRvIHRoZSB0aW1lci4KICBpbnN0YWxsX3NwZWMgMTgwCiAgaGFuZGxlcnMgPiIkbG9hZGVkIgp9CgojIHN0YXJ0X3N0b3BwZWQgc3RhcnRzIHdoYXQgd2FzIHJ1bm5pbmcgYmVmb3JlIHdlIHJlc3RhcnRlZCBDUkktTy4gVGhlIGt1YmVsZXQKIyByZXF1aXJlcyBDUkktTywgc28gb25lIGZhaWxlZCBzdGFydCBvZiBDUkktTyBsZWF2ZXMgaXQgZG93biBmb3IgZ29vZC4Kc3RhcnRfc3RvcHBlZCgpIHsKICBsb2NhbCB1bml0CiAgZm9yIHVuaXQgaW4gY3Jpby5zZXJ2aWNlIGt1YmVsZXQuc2VydmljZTsgZG8KICAgIGlmIFtbIC1lICRydW4vJHVuaXQud2FzLXJ1bm5pbmcgXV07IHRoZW4KICAgICAgc3lzdGVtY3RsIHJlc2V0LWZhaWxlZCAiJHVuaXQiIHx8IHRydWUKICAgICAgc3lzdGVtY3RsIHN0YXJ0ICIkdW5pdCIgfHwgcmV0dXJuCiAgICAgIHJtICIkcnVuLyR1bml0Lndhcy1ydW5uaW5nIgogICAgZmkKICBkb25lCn0KCiMgQ1JJLU8gc2tpcHMgdGhlIGhhbmRsZXJzIHdob3NlIGZpbGVzIGFyZSBtaXNzaW5nIHdoZW4gaXQgc3RhcnRzLCBhbmQgYSByZWxvYWQgZG9lcyBub3QgYWRkIHRoZW0uCnJlc3RhcnRfY3JpbygpIHsKICBsb2NhbCB1bml0CiAgZm9yIHVuaXQgaW4gY3Jpby5zZXJ2aWNlIGt1YmVsZXQuc2VydmljZTsgZG8KICAgIGlmIHN5c3RlbWN0bCBpcy1hY3RpdmUgLS1xdWlldCAiJHVuaXQiOyB0aGVuIHRvdWNoICIkcnVuLyR1bml0Lndhcy1ydW5uaW5nIjsgZmkKICBkb25lCiAgc3lzdGVtY3RsIHRyeS1yZXN0YXJ0IGNyaW8uc2VydmljZSB8fCB0cnVlCiAgaGFuZGxlcnMgPiIkbG9hZGVkIgp9CgojIGNhdGNoX3VwIERFQURMSU5FIGluc3RhbGxzIG9uIGEgcnVubmluZyBub2RlLiBJdCBsZWF2ZXMgQ1JJLU8gYWxvbmUgdW5sZXNzIHRoYXQgaGFzIHdvcmtlZC4KY2F0Y2hfdXAoKSB7CiAgaXNfaW5zdGFsbGVkIHx8IGluc3RhbGxfc3BlYyAiJDEiCiAgcmVhc29uPUhvc3RFcnJvcgogIGNhdXNlPSJLYXRhIGlzIGluc3RhbGxlZCwgYnV0IENSSS1PIG9yIHRoZSBrdWJlbGV0IGRpZCBub3Qgc3RhcnQgYWdhaW46IHNlZSBqb3VybmFsY3RsIC11IGNyaW8gLXUga3ViZWxldCIKICBbWyAtZSAkbG9hZGVkICYmICQoPCIkbG9hZGVkIikgPT0gIiQoaGFuZGxlcnMpIiBdXSB8fCByZXN0YXJ0X2NyaW8KICBzdGFydF9zdG9wcGVkCiAgc3lzdGVtY3RsIHJlc2V0LWZhaWxlZCBjY3J1bnRpbWUtaW5zdGFsbC5zZXJ2aWNlIHx8IHRydWUKICBzeXN0ZW1jdGwgc3RvcCAtLW5vLWJsb2NrIGNjcnVudGltZS1yZXRyeS50aW1lcgp9Cgpta2RpciAtcCAiJHJ1biIKY2FzZSAkezEtfSBpbgogIGJvb3QpCiAgICBpZiBpc19pbnN0YWxsZWQ7IHRoZW4KICAgICAgcm0gLWYgIiRzdGF0ZS9ib290LWVycm9yIgogICAgICBoYW5kbGVycyA+IiRsb2FkZWQiIHx8IHRydWUKICAgICAgZXhpdAogICAgZmkKICAgIHdvcms9KGluc3RhbGxfYXRfYm9vdCkKICAgIDs7CiAgcmV0cnkpCiAgICBzdGFydF9zdG9wcGVkIHx8IHRydWUKICAgICMgQSByZWdpc3RyeSBtYXkgYmUgYmFjayBhdCBhbnkgbW9tZW50LCBidXQgd2hhdCB0aGUgaW5zdGFsbGVyIHJlZnVzZWQKICAgICMgc2VsZG9tIG1lbmRzIHNvIHNvb24sIGFuZCBlYWNoIHJ1biBvZiBpdCBpcyBjb3N0bHkuCiAgICBpc19pbnN0YWxsZWQgfHwgW1sgLXogJChmaW5kICIkcnVuIiAtbmFtZSBpbnN0YWxsZXItcmFuIC1tbWluIC01KSBdXSB8fCBleGl0IDAKICAgIHdvcms9KGNhdGNoX3VwIDM2MDApCiAgICA7OwogIHVwZGF0ZSkKICAgIHJtIC1mICIkcnVuL2luc3RhbGxlci1yYW4iCiAgICB3b3JrPShjYXRjaF91cCA2MDApCiAgICA7OwogICopIGVjaG8gInVzYWdlOiBib290LnNoIGJvb3R8cmV0cnl8dXBkYXRlIiA+JjI7IGV4aXQgMiA7Owplc2FjCnRyYXAgZmluaXNoIEVYSVQKdHJhcCAnZXhpdCAxJyBURVJNIElOVAoiJHt3b3JrW0BdfSIK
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
      - contents: |
          [Unit]
          Description=Update Kata Containers with no reboot
          After=ccruntime-install.service

          # A node disruption policy runs this unit. It never fails, because that would
          # degrade the node. The timer finishes whatever is left, and then stops itself.
          [Service]
          Type=oneshot
          EnvironmentFile=-/etc/mco/proxy.env
          ExecStart=-/usr/bin/systemctl stop ccruntime-retry.timer ccruntime-retry.service
          ExecStart=-/usr/bin/timeout --kill-after=2m 20m /bin/bash /etc/ccruntime/boot.sh update
          ExecStart=-/usr/bin/systemctl start ccruntime-retry.timer
          SyslogIdentifier=ccruntime
          TimeoutStartSec=infinity
        name: ccruntime-update.service
  kernelArguments:
  - kvm_intel.tdx=1
  - nohibernate
