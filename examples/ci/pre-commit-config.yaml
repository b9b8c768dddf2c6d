# For .pre-commit-config.yaml. It needs registry-preflight on the PATH. Replace the profile's path with your own.
repos:
  - repo: local
    hooks:
      - id: registry-preflight
        name: Lint the sandbox profile
        language: system
        entry: registry-preflight --profile-only --profile sandbox.yaml
        files: ^sandbox\.yaml$
        pass_filenames: false
