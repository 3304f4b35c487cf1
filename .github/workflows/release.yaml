name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yaml

  release:
    needs: ci
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: write # the release
      packages: write # the images and the chart
      id-token: write # cosign signs as this workflow
    env:
      VERSION: ${{ github.ref_name }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true
          cache: false # A release takes nothing from an earlier run.
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-file: .ci/release-tools.yaml
      - name: Log in to the registry
        env:
          TOKEN: ${{ github.token }}
        run: docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
      # The registry takes only lower-case names.
      - name: Build, push and sign
        run: micromamba run --name release-tools make release IMG="ghcr.io/${GITHUB_REPOSITORY,,}:$VERSION"
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: make release-publish
