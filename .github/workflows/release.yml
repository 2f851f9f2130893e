name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

env:
  # The binary and the installers keep this address.
  AYE_RELEASES: ${{ github.server_url }}/${{ github.repository }}/releases/latest/download

jobs:
  build:
    strategy:
      matrix:
        include:
          # Debian 12's C library is older than the runner's, so the binary runs in more places.
          - { platform: linux-x64, runner: ubuntu-24.04, container: "rust:1.95-bookworm" }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm, container: "rust:1.95-bookworm" }
          - { platform: macos-x64, runner: macos-15-intel }
          - { platform: macos-arm64, runner: macos-15 }
          - { platform: windows-x64, runner: windows-2025, suffix: .exe, flags: -C target-feature=+crt-static }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 90
    defaults:
      run: { shell: bash }
    env:
      BINARY: target/release/ay${{ matrix.suffix }}
      RUSTFLAGS: ${{ matrix.flags }}
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
      - run: cargo build --release --locked --package aye
      - name: Check that it has the tag's version, and that it works
        run: |
          test "$("$BINARY" --version)" = "ay ${GITHUB_REF_NAME#v}"
          "$BINARY" demo
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.platform }}
          path: ${{ env.BINARY }}
          if-no-files-found: error

  package:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - uses: actions/setup-node@v6
        with: { node-version: 24, package-manager-cache: false }
      - uses: actions/download-artifact@v8
        with: { path: target/binaries }
      - run: |
          binaries=()
          for file in target/binaries/*/ay*; do
            binaries+=("$(basename "$(dirname "$file")")=$file")
          done
          scripts/package target/dist "${binaries[@]}"
      - name: Install it both ways
        run: |
          sh target/dist/install.sh --dir "$RUNNER_TEMP/bin" target/dist
          npm install --global --prefix "$RUNNER_TEMP/npm" ./target/dist/aye-cli-*.tgz
          "$RUNNER_TEMP/npm/bin/ay" demo
      - uses: actions/upload-artifact@v7
        with: { name: release, path: target/dist, if-no-files-found: error }

  # The one job that may write runs none of the project's code.
  publish:
    needs: package
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with: { name: release, path: dist }
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
