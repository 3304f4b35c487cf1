attestation:
  agentPolicy: NoExec
  canaryResource: default/canary/ping
  images:
    caBundle: |
      -----BEGIN CERTIFICATE-----
      MIIBcDCCARegAwIBAgIUR6ESY7oJm+UWg5jPRjY86IOfLIUwCgYIKoZIzj0EAwIw
      DTELMAkGA1UEAwwCY2EwIBcNMjYxMjI5MTYwNjAyWhgPMjEyNjEyMDUxNjA2MDJa
      MA0xCzAJBgNVBAMMAmNhMFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAE1ncb46tP
      GjGixI9dZTyFEGb6f0J+8nMAaUZhTeCvnV8JiffcKF0j9hAwVuHDZO6OtoQrNfsj
      TbApndZHINMw5KNTMFEwHQYDVR0OBBYEFBGQvMEttqglKt99vBC5rUGkSmJ5MB8G
      A1UdIwQYMBaAFBGQvMEttqglKt99vBC5rUGkSmJ5MA8GA1UdEwEB/wQFMAMBAf8w
      CgYIKoZIzj0EAwIDRwAwRAIgH50rh3Dup0+1IQWxUO0EMXZQtXaYSa6YNMKF7E9l
      dOQCIBNz7HN4TDRG38sxtMg/0ruNDKKI3S1LHih2myzSJBbl
      -----END CERTIFICATE-----
    credentialsURI: default/images/auth
    mirrors:
    - mirrors:
      - a.example.com:5000/quay
      - b.example.com
      source: quay.io/example
    - insecure: true
      mirrors:
      - c.example.com
      source: docker.io
    policyURI: kbs:///default/images/policy
    proxy:
      httpProxy: http://proxy.example.com:3129
      httpsProxy: http://proxy.example.com:3128
      noProxy: .example.com,10.0.0.0/8
  kbs:
    caBundle: |
      -----BEGIN CERTIFICATE-----
      MIIBcDCCARegAwIBAgIUR6ESY7oJm+UWg5jPRjY86IOfLIUwCgYIKoZIzj0EAwIw
      DTELMAkGA1UEAwwCY2EwIBcNMjYxMjI5MTYwNjAyWhgPMjEyNjEyMDUxNjA2MDJa
      MA0xCzAJBgNVBAMMAmNhMFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAE1ncb46tP
      GjGixI9dZTyFEGb6f0J+8nMAaUZhTeCvnV8JiffcKF0j9hAwVuHDZO6OtoQrNfsj
      TbApndZHINMw5KNTMFEwHQYDVR0OBBYEFBGQvMEttqglKt99vBC5rUGkSmJ5MB8G
      A1UdIwQYMBaAFBGQvMEttqglKt99vBC5rUGkSmJ5MA8GA1UdEwEB/wQFMAMBAf8w
      CgYIKoZIzj0EAwIDRwAwRAIgH50rh3Dup0+1IQWxUO0EMXZQtXaYSa6YNMKF7E9l
      dOQCIBNz7HN4TDRG38sxtMg/0ruNDKKI3S1LHih2myzSJBbl
      -----END CERTIFICATE-----
    url: https://kbs.example.com:8443
config:
  payloadImage: quay.io/kata-containers/kata-deploy:3.23.0
  runtimeClasses:
  - name: kata-qemu-snp
