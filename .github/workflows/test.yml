name: Test

on:
  push:
    branches: [main]
  pull_request:
  # Advisories appear without any change here.
  schedule:
    - cron: "17 5 * * 1"

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    # The scripts install Debian's packages, and some tests make network namespaces.
    container:
      image: rust:1.95-bookworm
      options: --init --privileged
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - uses: actions/setup-node@v6
        with: { node-version: 24 }
      - uses: mamba-org/setup-micromamba@v2
        with: { init-shell: none }
      - run: |
          git config --system safe.directory "$PWD"
          rustup component add clippy rustfmt
      - run: .ci/run

  macos:
    runs-on: macos-15
    timeout-minutes: 90
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - uses: actions/setup-node@v6
        with: { node-version: 24 }
      - name: Install what scripts/test would take from Debian
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
          brew install coturn nats-server
          chromium=$(brew --prefix)/bin/chromium
          printf '#!/bin/sh\nexec "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome" "$@"\n' >"$chromium"
          chmod +x "$chromium"
      - run: scripts/test

  windows:
    runs-on: windows-2025
    timeout-minutes: 90
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - run: rustup toolchain install $env:RUSTUP_TOOLCHAIN --profile minimal
      # The test kit, and so the tests of the whole binary, need Unix. The demo stands in for them.
      - run: cargo test --workspace --exclude aye-testkit --locked --no-fail-fast
      - run: cargo build --package aye --locked
      - name: Install with Windows PowerShell, and run the demo
        shell: powershell
        run: |
          $release = (New-Item -ItemType Directory "$env:RUNNER_TEMP\release").FullName
          Copy-Item target\debug\ay.exe "$release\ay-windows-x64.exe"
          $sum = (Get-FileHash "$release\ay-windows-x64.exe").Hash.ToLower()
          Set-Content "$release\SHA256SUMS" "$sum  ay-windows-x64.exe"
          packaging\install.ps1 $release
          ay demo

  advisories:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - uses: EmbarkStudios/cargo-deny-action@v2
        with: { command: check advisories }

  image:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - run: docker build --tag aye .
      - run: docker run --rm aye demo
