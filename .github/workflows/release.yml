# Builds and tests the command and the wheel on each system. A tag such as v0.2.0 also drafts a release with them.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    name: ${{ matrix.target }}
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        # A Linux binary needs the C library that it was built with or a later one, so those runners are the oldest.
        include:
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install Rust
        run: |
          rust=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$rust" --profile minimal --no-self-update
          echo "RUSTUP_TOOLCHAIN=$rust" >>"$GITHUB_ENV"
      - name: Check that the tag names this version
        if: github.ref_type == 'tag'
        run: grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml

      - name: Test the kernels, the streams and the stored folders
        run: >-
          cargo test --locked --release --package epigrid --package epigrid-core --package epigrid-experiment
          --test '*_backends' --test golden --test landscape_stream --test released --test folder
      - name: Pack the command
        run: |
          cargo build --locked --release
          name=epigrid-$TARGET
          mkdir dist "$name"
          cp README.md CHANGELOG.md LICENSE-* "$name"
          if [[ $RUNNER_OS == Windows ]]; then
            cp target/release/epigrid.exe "$name"
            7z a "dist/$name.zip" "$name"
          else
            cp target/release/epigrid "$name"
            tar -czf "dist/$name.tar.gz" "$name"
          fi

      # On Linux this builds in a manylinux container, whose C library is older than the runner's. It must not reuse
      # what was compiled outside the container.
      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2_28"
          rust-toolchain: ${{ env.RUSTUP_TOOLCHAIN }}
          args: --release --out wheels --target-dir target/wheel
      - name: Try the wheel
        env:
          MPLBACKEND: agg
        run: |
          python -m pip install wheels/*.whl
          python -m epigrid run experiments/threshold.toml --set replicas=2
          python -c 'import epigrid; epigrid.load("results/threshold").plot()'
          cp wheels/*.whl dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - name: Draft the release, with the newest section of the changelog as its notes
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          awk '/^## / { sections++; next } sections == 1' CHANGELOG.md >notes.md
          gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --notes-file notes.md
