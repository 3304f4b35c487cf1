# What `make release` needs, as a conda environment.
name: release-tools
channels: [conda-forge]
dependencies:
  - cosign=3.0.4
  - kubernetes-helm=4.2
  - syft=1.44.0
