# For .github/workflows/. It installs the npm package that your team published, as docs/install.md describes.
# Replace the scope, the registry and the profile's path with your own.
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
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: |
          npm config set //npm.acme.test/:_authToken "\${NPM_TOKEN}"
          npm install --global --@acme:registry=https://npm.acme.test/ @acme/registry-preflight@0.4.0
      - name: Report to code scanning
        run: registry-preflight --profile-only --profile sandbox.yaml --format sarif --fail-on never >profile.sarif
      - uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: profile.sarif
      - name: Annotate, and fail on a finding
        run: registry-preflight --profile-only --profile sandbox.yaml --format github
