# For .github/workflows/. Replace the URL and the profile's path with your own.
name: Sandbox profile
on: [push, pull_request]

permissions:
  contents: read

jobs:
  lint:
    runs-on: ubuntu-latest
    permissions:
      actions: read # The upload needs it in a private repository.
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install registry-preflight
        working-directory: ${{ runner.temp }}
        env:
          RELEASE: https://example.com/OWNER/registry-preflight/releases/download/v0.3.0
          NAME: registry-preflight-0.3.0-x86_64-unknown-linux-gnu
        run: |
          curl -fsSL --remote-name-all "$RELEASE/$NAME.tar.gz" "$RELEASE/$NAME.tar.gz.sha256"
          sha256sum --check "$NAME.tar.gz.sha256"
          tar -xzf "$NAME.tar.gz"
          echo "$PWD/$NAME" >>"$GITHUB_PATH"
      - name: Report to code scanning
        run: registry-preflight --profile-only --profile sandbox.yaml --format sarif --fail-on never >profile.sarif
      - uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: profile.sarif
      - name: Annotate, and fail on a finding
        run: registry-preflight --profile-only --profile sandbox.yaml --format github
