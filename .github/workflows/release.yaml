# Publishes the release that a tag such as v0.1.0 names. docs/release.md describes the result.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
        # Each builds on its own kind of machine, since a profile comes from running the binary.
        - {architecture: amd64, runner: ubuntu-24.04}
        - {architecture: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    # The Dockerfile's base. It gives the image its C library, and sets the oldest one that the command line runs with.
    container: rust:1.95-bookworm
    timeout-minutes: 90
    steps:
    - uses: actions/checkout@v4
      with:
        persist-credentials: false
    - uses: azure/setup-helm@v4
    - name: Check that the tag is the crate's version
      run: grep --fixed-strings --line-regexp "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
    - name: Install llvm-profdata, and the latest fixes of the image's packages
      run: |
        rustup component add llvm-tools
        apt-get update
        apt-get install --yes --only-upgrade libc6 libgcc-s1 ca-certificates tzdata
    - name: Build
      run: deploy/release --image "ghcr.io/${GITHUB_REPOSITORY,,}"
    - name: Try the binary with nothing but the image's files
      run: |
        tar --extract --file target/dist/usher-*.tar.gz --directory target usher
        deploy/release --binary target/usher --root target/root
        cp --recursive examples/pod-security target/root/tmp
        chroot --userspec=65532:65532 target/root /usher test /tmp/pod-security
    - uses: actions/upload-artifact@v4
      with:
        name: ${{ matrix.architecture }}
        path: target/dist

  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
    - uses: azure/setup-helm@v4
    - uses: actions/download-artifact@v4
    - name: Gather the files
      run: |
        mkdir files
        for architecture in amd64 arm64; do
          (cd "$architecture" && sha256sum --check SHA256SUMS && rm SHA256SUMS && cp -- * ../files)
        done
        (cd files && sha256sum -- * >../SHA256SUMS)
    - name: Push the image
      run: |
        version=${GITHUB_REF_NAME#v}
        image=ghcr.io/${GITHUB_REPOSITORY,,}:$version
        docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
        for architecture in amd64 arm64; do
          skopeo copy --preserve-digests "oci-archive:files/usher-$version-linux-$architecture.oci.tar" "docker://$image-$architecture"
        done
        docker buildx imagetools create --tag "$image" "$image-amd64" "$image-arm64"
    - name: Push the chart
      run: |
        helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
        helm push files/usher-*.tgz "oci://ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/charts"
    - name: Create the release
      run: |
        changes=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$GITHUB_REF_NAME/CHANGELOG.md
        gh release create "$GITHUB_REF_NAME" --verify-tag --notes "See the [changelog]($changes)." files/* SHA256SUMS
