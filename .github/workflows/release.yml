name: Release
on:
  push:
    tags: ['v*']

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Check that the tag is the crate's version
        run: grep -qx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - name: Install the build tools
        run: |
          sudo apt-get update && sudo apt-get install -y gcc-aarch64-linux-gnu libc6-dev-arm64-cross
          rustup toolchain install 1.94.0 --profile minimal \
            --target aarch64-unknown-linux-gnu,x86_64-apple-darwin,aarch64-apple-darwin
          rustup default 1.94.0
          python3 -m venv "$RUNNER_TEMP/packagers"
          "$RUNNER_TEMP/packagers/bin/pip" install maturin==1.17.3 ziglang==0.17.1 wheel==0.48.0
          echo "$RUNNER_TEMP/packagers/bin" >>"$GITHUB_PATH"
      - name: Build the packages, with the repository's owner as their scope
        run: .ci/build-packages "@${GITHUB_REPOSITORY_OWNER,,}" dist
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: dist/

  demo:
    needs: build
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: packages
      - name: Run the demo from this platform's archive
        run: tar -xzf ./*-${{ matrix.target }}.tar.gz -C "$RUNNER_TEMP" --strip-components=1 && "$RUNNER_TEMP/examples/demo"

  publish:
    needs: demo
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: packages
          path: dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
