# Runs the tests, and one real install under srt, on a Mac. This workflow has never run.
name: macOS
on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: macos-15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: rustup update stable && cargo test --locked
      - run: brew install ripgrep && npm install --global @anthropic-ai/sandbox-runtime@0.0.84
      - run: tests/smoke/run target/debug/registry-preflight
