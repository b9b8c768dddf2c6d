# For .github/workflows/. Replace the URL and the profile's path with your own.
name: Sandbox profile
on: [push, pull_request]

permissions:
  contents: read

jobs:
  lint:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: cargo install --locked --git https://example.com/OWNER/registry-preflight
      - name: Report to code scanning
        run: registry-preflight --profile-only --profile sandbox.yaml --format sarif --fail-on never >profile.sarif
      - uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: profile.sarif
      - name: Annotate, and fail on a finding
        run: registry-preflight --profile-only --profile sandbox.yaml --format github
