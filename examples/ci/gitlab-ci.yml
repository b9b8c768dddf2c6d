# For .gitlab-ci.yml. It installs the wheel that your team published, as docs/install.md describes.
# Replace `acme`, the index and the profile's path with your own. Keep the `+` part of the version: PyPI cannot have it.
sandbox-profile:
  image: python:3-slim
  script:
    - pip install --index-url "https://$PYPI_USER:$PYPI_TOKEN@pypi.acme.test/simple/" registry-preflight==0.4.0+acme
    - registry-preflight --profile-only --profile sandbox.yaml
  rules:
    - changes: [sandbox.yaml]
