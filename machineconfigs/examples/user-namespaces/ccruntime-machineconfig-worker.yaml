apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  labels:
    machineconfiguration.openshift.io/role: worker
  name: 50-ccruntime-worker
spec:
  config:
    ignition:
      version: 3.2.0
    storage:
      files:
      - contents:
          compression: ""
          source: data:;base64,ewogICJ2ZXJzaW9uIjogMSwKICAicGF5bG9hZEltYWdlIjogInF1YXkuaW8va2F0YS1jb250YWluZXJzL2thdGEtZGVwbG95OjQuMS4wIiwKICAiY2xhc3NlcyI6IFsKICAgIHsKICAgICAgIm5hbWUiOiAia2F0YS1xZW11IgogICAgfQogIF0sCiAgIndvcmtsb2FkcyI6IFsKICAgIHsKICAgICAgIm5hbWUiOiAidXNlcm5zIiwKICAgICAgImFjdGl2YXRpb25Bbm5vdGF0aW9uIjogImV4YW1wbGUuY29tL3VzZXJucyIsCiAgICAgICJhbGxvd2VkQW5ub3RhdGlvbnMiOiBbCiAgICAgICAgImlvLmt1YmVybmV0ZXMuY3JpLW8udXNlcm5zLW1vZGUiCiAgICAgIF0KICAgIH0KICBdLAogICJzdWJJRHMiOiBbCiAgICB7CiAgICAgICJ1c2VyIjogImNvcmUiLAogICAgICAic3RhcnQiOiAxMDAwMDAsCiAgICAgICJjb3VudCI6IDY1NTM2CiAgICB9LAogICAgewogICAgICAidXNlciI6ICJjb250YWluZXJzIiwKICAgICAgInN0YXJ0IjogMjAwMDAwLAogICAgICAiY291bnQiOiAxNjAwMDAwMAogICAgfQogIF0KfQo=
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
          source: data:,%23%20Managed%20by%20ccruntime.%20Change%20the%20CcRuntime%2C%20not%20this%20file.%0A%0A%5Bcrio%5D%0Astorage_option%20%3D%20%5B%22overlay.skip_mount_home%3Dtrue%22%5D%0A%0A%5Bcrio.runtime.runtimes.kata-qemu%5D%0Aruntime_type%20%3D%20%22vm%22%0Aruntime_path%20%3D%20%22%2Fopt%2Fkata%2Fbin%2Fcontainerd-shim-kata-v2%22%0Aruntime_config_path%20%3D%20%22%2Fopt%2Fkata%2Fshare%2Fdefaults%2Fkata-containers%2Fruntimes%2Fqemu%2Fconfiguration-qemu.toml%22%0Aruntime_root%20%3D%20%22%2Frun%2Fvc%22%0Aprivileged_without_host_devices%20%3D%20true%0A%0A%5Bcrio.runtime.workloads.userns%5D%0Aactivation_annotation%20%3D%20%22example.com%2Fuserns%22%0Aallowed_annotations%20%3D%20%5B%22io.kubernetes.cri-o.userns-mode%22%5D%0A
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
          source: data:;base64,IyEvYmluL2Jhc2gKIyBJbnN0YWxscyB0aGUgbm9kZSBzcGVjIHdpdGggdGhlIGhvc3QncyBwb2RtYW4sIHNvIHRoYXQgdGhlIGNsdXN0ZXIncyBtaXJyb3JzLAojIHB1bGwgc2VjcmV0LCBwcm94eSBhbmQgc2lnbmF0dXJlIHBvbGljeSBhcHBseS4KIwojICAgYm9vdC5zaCBib290ICAgIGJlZm9yZSBDUkktTyBzdGFydHM7IHJlc3RhcnRzIG5vdGhpbmcKIyAgIGJvb3Quc2ggcmV0cnkgICBmcm9tIHRoZSB0aW1lciwgYWZ0ZXIgYSBmYWlsdXJlOyByZXN0YXJ0cyBDUkktTyBvbmNlIGluc3RhbGxlZAojICAgYm9vdC5zaCB1cGRhdGUgIGZyb20gYSBub2RlIGRpc3J1cHRpb24gcG9saWN5LCBhZnRlciB0aGUgZmlsZXMgaGF2ZSBjaGFuZ2VkOyBkb2VzIHRoZSBzYW1lCnNldCAtZXVvIHBpcGVmYWlsCgpyZWFkb25seSBjb25maWc9L2V0Yy9jY3J1bnRpbWUKcmVhZG9ubHkgc3RhdGU9L3Zhci9saWIvY2NydW50aW1lCnJlYWRvbmx5IHJ1bj0vcnVuL2NjcnVudGltZS1ib290CnJlYWRvbmx5IGRyb3BfaW49L2V0Yy9jcmlvL2NyaW8uY29uZi5kLzUwLWNjcnVudGltZS5jb25mCnJlYWRvbmx5IGNyaW9fc29ja2V0PS9ydW4vY3Jpby9jcmlvLnNvY2sKcmVhZG9ubHkgcHVsbF9zZWNyZXQ9L3Zhci9saWIva3ViZWxldC9jb25maWcuanNvbgptb3VudGVkPSgpCmNhdXNlPSJ0aGUgaW5zdGFsbCB3YXMgc3RvcHBlZCBvciByYW4gb3V0IG9mIHRpbWUiCgppc19pbnN0YWxsZWQoKSB7CiAgbG9jYWwgc3VtCiAgc3VtPSQoc2hhMjU2c3VtIDwiJGNvbmZpZy9ub2Rlc3BlYy5qc29uIikKICBbWyAtZiAkc3RhdGUvcmV2aXNpb24gJiYgJCg8IiRzdGF0ZS9yZXZpc2lvbiIpID09ICIke3N1bTowOjE2fSIgXV0KfQoKIyBhdHRlbXB0IFdIQVQgQ09NTUFORC4uLiBsZWF2ZXMgdGhlIGNvbW1hbmQncyBvdXRwdXQgaW4gJHJ1bi9vdXQsIG9yIGV4aXRzIHdpdGggdGhlIGNhdXNlLgphdHRlbXB0KCkgewogIGxvY2FsIHdoYXQ9JDEgc3RhdHVzPTAKICBzaGlmdAogICIkQCIgPC9kZXYvbnVsbCA+IiRydW4vb3V0IiAyPiIkcnVuL2VyciIgfHwgc3RhdHVzPSQ/CiAgY2F0ICIkcnVuL2VyciIgPiYyCiAgaWYgKChzdGF0dXMgIT0gMCkpOyB0aGVuCiAgICBbWyAtcyAkcnVuL2VyciBdXSB8fCBjcCAiJHJ1bi9vdXQiICIkcnVuL2VyciIKICAgICgoc3RhdHVzICE9IDEyNCkpIHx8IGVjaG8gInRpbWVkIG91dCIgPiIkcnVuL2VyciIKICAgIGNhdXNlPSJjYW5ub3QgJHdoYXQ6ICQodGFpbCAtbiAzICIkcnVuL2VyciIgfCB0YWlsIC1jIDkwMCkiCiAgICBleGl0IDEKICBmaQp9CgpmaW5pc2goKSB7CiAgbG9jYWwgc3RhdHVzPSQ/IGltYWdlCiAgaWYgKChzdGF0dXMgPT0gMCkpOyB0aGVuCiAgICBybSAtZiAiJHN0YXRlL2Jvb3QtZXJyb3IiCiAgZWxzZQogICAgZWNobyAiJGNhdXNlIiA+JjIKICAgICMgVGhlIGluc3RhbGxlcidzIHZlcmlmeSBtYXkgYmUgcmVhZGluZyB0aGUgbGFzdCBjYXVzZSwgc28gdGhhdCBmaWxlIGlzIHJlcGxhY2VkIGluIG9uZSBzdGVwLgogICAgaWYgZWNobyAiJGNhdXNlIiA+IiRzdGF0ZS9ib290LWVycm9yLm5ldyI7IHRoZW4gbXYgLWYgIiRzdGF0ZS9ib290LWVycm9yLm5ldyIgIiRzdGF0ZS9ib290LWVycm9yIiB8fCB0cnVlOyBmaQogIGZpCiAgcm0gLXJmICIkc3RhdGUvYm9vdCIgIiRzdGF0ZS9ib290LWVycm9yLm5ldyIgIiRydW4vaW1hZ2VzIgogIGZvciBpbWFnZSBpbiAiJHttb3VudGVkW0BdfSI7IGRvCiAgICB0aW1lb3V0IDIwIHBvZG1hbiBpbWFnZSB1bm1vdW50IC0tICIkaW1hZ2UiID4vZGV2L251bGwgfHwgdHJ1ZQogIGRvbmUKfQoKIyBmZXRjaCBLSU5EIElNQUdFIERFQURMSU5FIGxpbmtzICRydW4vaW1hZ2VzL0tJTkQgdG8gdGhlIGltYWdlJ3Mgcm9vdCBmaWxlc3lzdGVtLgpmZXRjaCgpIHsKICBsb2NhbCBraW5kPSQxIGltYWdlPSQyIGxlZnQ9JCgoJDMgLSBTRUNPTkRTKSkgYXV0aD0oKQogIGlmICEgcG9kbWFuIGltYWdlIGV4aXN0cyAtLSAiJGltYWdlIiA8L2Rldi9udWxsOyB0aGVuCiAgICBbWyAhIC1zICRwdWxsX3NlY3JldCBdXSB8fCBhdXRoPSgtLWF1dGhmaWxlICIkcHVsbF9zZWNyZXQiKQogICAgYXR0ZW1wdCAicHVsbCAkaW1hZ2UiIHRpbWVvdXQgJCgobGVmdCA+IDEgPyBsZWZ0IDogMSkpIHBvZG1hbiBwdWxsIC0tcXVpZXQgIiR7YXV0aFtAXX0iIC0tICIkaW1hZ2UiCiAgZmkKICBhdHRlbXB0ICJtb3VudCAkaW1hZ2UiIHBvZG1hbiBpbWFnZSBtb3VudCAtLSAiJGltYWdlIgogIG1vdW50ZWQrPSgiJGltYWdlIikKICBsbiAtcyAiJCg8IiRydW4vb3V0IikiICIkcnVuL2ltYWdlcy8ka2luZCIKfQoKIyBpbnN0YWxsX3NwZWMgREVBRExJTkUgZ2l2ZXMgdGhlIHB1bGxzIHVudGlsIERFQURMSU5FLCBpbiBzZWNvbmRzIHNpbmNlIHRoZSBzY3JpcHQgYmVnYW4uCmluc3RhbGxfc3BlYygpIHsKICBsb2NhbCBraW5kIGltYWdlIGluc3RhbGxlcj0kc3RhdGUvYm9vdC9jY3J1bnRpbWUtbm9kZQogIGxvY2FsIGFyZ3VtZW50cz0oYXBwbHkgLS1uby1yZXN0YXJ0IC0tc3BlYyAiJGNvbmZpZy9ub2Rlc3BlYy5qc29uIikKICBybSAtcmYgIiRzdGF0ZS9ib290IiAiJHJ1bi9pbWFnZXMiCiAgbWtkaXIgLXAgIiRydW4vaW1hZ2VzL292ZXJyaWRlcyIKICBhdHRlbXB0ICJ3cml0ZSB0byAkc3RhdGUiIG1rZGlyIC1wICIkc3RhdGUvYm9vdCIKCiAgd2hpbGUgcmVhZCAtciBraW5kIGltYWdlOyBkbwogICAgY2FzZSAka2luZCBpbgogICAgICBpbnN0YWxsZXIpIDs7CiAgICAgIHBheWxvYWQpIGFyZ3VtZW50cys9KC0tcGF5bG9hZCAiJHJ1bi9pbWFnZXMvcGF5bG9hZC8iKSA7OwogICAgICAqKSBraW5kPW92ZXJyaWRlcy8ka2luZCA7OwogICAgZXNhYwogICAgZmV0Y2ggIiRraW5kIiAiJGltYWdlIiAiJDEiCiAgZG9uZSA8IiRjb25maWcvaW1hZ2VzIgogIFtbIC16ICQobHMgIiRydW4vaW1hZ2VzL292ZXJyaWRlcyIpIF1dIHx8IGFyZ3VtZW50cys9KC0tb3ZlcnJpZGVzICIkcnVuL2ltYWdlcy9vdmVycmlkZXMiKQoKICBhdHRlbXB0ICJ0YWtlIHRoZSBpbnN0YWxsZXIgb3V0IG9mIGl0cyBpbWFnZSIgaW5zdGFsbCAtbSAwNzU1ICIkcnVuL2ltYWdlcy9pbnN0YWxsZXIvdXNyL2Jpbi9jY3J1bnRpbWUtbm9kZSIgIiRpbnN0YWxsZXIiCiAgW1sgISAtZSAvc3lzL2ZzL3NlbGludXgvZW5mb3JjZSBdXSB8fCBhdHRlbXB0ICJsYWJlbCB0aGUgaW5zdGFsbGVyIiBjaGNvbiAtdCBiaW5fdCAiJGluc3RhbGxlciIKICB0b3VjaCAiJHJ1bi9pbnN0YWxsZXItcmFuIgogIGF0dGVtcHQgImluc3RhbGwgS2F0YSIgIiRpbnN0YWxsZXIiICIke2FyZ3VtZW50c1tAXX0iCiAgY2F0ICIkcnVuL291dCIKfQoKIyBzdGFydF9zdG9wcGVkIHN0YXJ0cyB3aGF0IHdhcyBydW5uaW5nIGJlZm9yZSB3ZSByZXN0YXJ0ZWQgQ1JJLU8uIFRoZSBrdWJlbGV0CiMgcmVxdWlyZXMgQ1JJLU8sIHNvIG9uZSBmYWlsZWQgc3RhcnQgb2YgQ1JJLU8gbGVhdmVzIGl0IGRvd24gZm9yIGdvb2QuCnN0YXJ0X3N0b3BwZWQoKSB7CiAgbG9jYWwgdW5pdAogIGZvciB1bml0IGluIGNyaW8uc2VydmljZSBrdWJlbGV0LnNlcnZpY2U7IGRvCiAgICBpZiBbWyAtZSAkcnVuLyR1bml0Lndhcy1ydW5uaW5nIF1dOyB0aGVuCiAgICAgIHN5c3RlbWN0bCByZXNldC1mYWlsZWQgIiR1bml0IiB8fCB0cnVlCiAgICAgIHN5c3RlbWN0bCBzdGFydCAiJHVuaXQiIHx8IHJldHVybgogICAgICBybSAiJHJ1bi8kdW5pdC53YXMtcnVubmluZyIKICAgIGZpCiAgZG9uZQp9CgojIENSSS1PIHNraXBzIHRoZSBoYW5kbGVycyB3aG9zZSBmaWxlcyBhcmUgbWlzc2luZyB3aGVuIGl0IHN0YXJ0cywgYW5kIGEgcmVsb2FkIGRvZXMgbm90IGFkZCB0aGVtLgpyZXN0YXJ0X2NyaW8oKSB7CiAgbG9jYWwgdW5pdAogIGZvciB1bml0IGluIGNyaW8uc2VydmljZSBrdWJlbGV0LnNlcnZpY2U7IGRvCiAgICBpZiBzeXN0ZW1jdGwgaXMtYWN0aXZlIC0tcXVpZXQgIiR1bml0IjsgdGhlbiB0b3VjaCAiJHJ1bi8kdW5pdC53YXMtcnVubmluZyI7IGZpCiAgZG9uZQogIHN5c3RlbWN0bCB0cnktcmVzdGFydCBjcmlvLnNlcnZpY2UgfHwgdHJ1ZQogIHJtICIkcnVuL3Jlc3RhcnQtZHVlIgp9CgojIGNhdGNoX3VwIERFQURMSU5FIGluc3RhbGxzIG9uIGEgcnVubmluZyBub2RlLiBJdCBsZWF2ZXMgQ1JJLU8gYWxvbmUgdW5sZXNzIHRoYXQgaGFzIHdvcmtlZC4KY2F0Y2hfdXAoKSB7CiAgaWYgISBpc19pbnN0YWxsZWQ7IHRoZW4KICAgIHRvdWNoICIkcnVuL3Jlc3RhcnQtZHVlIgogICAgaW5zdGFsbF9zcGVjICIkMSIKICBmaQogIGNhdXNlPSJLYXRhIGlzIGluc3RhbGxlZCwgYnV0IENSSS1PIG9yIHRoZSBrdWJlbGV0IGRpZCBub3Qgc3RhcnQgYWdhaW46IHNlZSBqb3VybmFsY3RsIC11IGNyaW8gLXUga3ViZWxldCIKICBbWyAhIC1lICRydW4vcmVzdGFydC1kdWUgXV0gfHwgcmVzdGFydF9jcmlvCiAgc3RhcnRfc3RvcHBlZAogIHN5c3RlbWN0bCByZXNldC1mYWlsZWQgY2NydW50aW1lLWluc3RhbGwuc2VydmljZSB8fCB0cnVlCiAgc3lzdGVtY3RsIHN0b3AgLS1uby1ibG9jayBjY3J1bnRpbWUtcmV0cnkudGltZXIKfQoKbWtkaXIgLXAgIiRydW4iCmNhc2UgJHsxLX0gaW4KICBib290KQogICAgaWYgaXNfaW5zdGFsbGVkOyB0aGVuCiAgICAgIHJtIC1mICIkc3RhdGUvYm9vdC1lcnJvciIKICAgICAgZXhpdAogICAgZmkKICAgICMgQ1JJLU8gd2FpdHMgZm9yIHRoaXMsIHNvIGEgc2xvdyBwdWxsIGlzIGxlZnQgdG8gdGhlIHRpbWVyLgogICAgd29yaz0oaW5zdGFsbF9zcGVjIDE4MCkKICAgIDs7CiAgcmV0cnkpCiAgICBzdGFydF9zdG9wcGVkIHx8IHRydWUKICAgICMgQSByZWdpc3RyeSBtYXkgYmUgYmFjayBhdCBhbnkgbW9tZW50LCBidXQgd2hhdCB0aGUgaW5zdGFsbGVyIHJlZnVzZWQKICAgICMgc2VsZG9tIG1lbmRzIHNvIHNvb24sIGFuZCBlYWNoIHJ1biBvZiBpdCBpcyBjb3N0bHkuCiAgICBpc19pbnN0YWxsZWQgfHwgW1sgLXogJChmaW5kICIkcnVuIiAtbmFtZSBpbnN0YWxsZXItcmFuIC1tbWluIC01KSBdXSB8fCBleGl0IDAKICAgIHdvcms9KGNhdGNoX3VwIDM2MDApCiAgICA7OwogIHVwZGF0ZSkKICAgIHJtIC1mICIkcnVuL2luc3RhbGxlci1yYW4iCiAgICBbWyAhICRkcm9wX2luIC1udCAkY3Jpb19zb2NrZXQgXV0gfHwgdG91Y2ggIiRydW4vcmVzdGFydC1kdWUiCiAgICB3b3JrPShjYXRjaF91cCA2MDApCiAgICA7OwogICopIGVjaG8gInVzYWdlOiBib290LnNoIGJvb3R8cmV0cnl8dXBkYXRlIiA+JjI7IGV4aXQgMiA7Owplc2FjCnRyYXAgZmluaXNoIEVYSVQKdHJhcCAnZXhpdCAxJyBURVJNIElOVAoiJHt3b3JrW0BdfSIK
        mode: 420
        overwrite: true
        path: /etc/ccruntime/boot.sh
      - contents:
          compression: ""
          source: data:,core%3A100000%3A65536%0Acontainers%3A200000%3A16000000%0A
        mode: 420
        overwrite: true
        path: /etc/subuid
      - contents:
          compression: ""
          source: data:,core%3A100000%3A65536%0Acontainers%3A200000%3A16000000%0A
        mode: 420
        overwrite: true
        path: /etc/subgid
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
