# For .pre-commit-config.yaml. Replace the URL and the profile's path with your own.
# The hook uses the registry-preflight on your PATH; with `id: registry-preflight`, pre-commit builds it.
repos:
  - repo: https://example.com/OWNER/registry-preflight
    rev: v0.3.0
    hooks:
      - id: registry-preflight-installed
        args: [--profile, sandbox.yaml]
        files: ^sandbox\.yaml$
