# For .pre-commit-config.yaml. It installs the wheel that your team published, as docs/install.md describes.
# Replace `acme`, the index and the profile's path with your own. Keep the `+` part of the version: PyPI cannot have it.
repos:
  - repo: local
    hooks:
      - id: registry-preflight
        name: Lint the sandbox profile
        language: python
        # The index is an extra one, because pre-commit also needs setuptools from your usual index.
        additional_dependencies:
          - --extra-index-url=https://pypi.acme.test/simple/
          - registry-preflight==0.4.0+acme
        entry: registry-preflight --profile-only
        args: [--profile, sandbox.yaml]
        pass_filenames: false
        files: ^sandbox\.yaml$
