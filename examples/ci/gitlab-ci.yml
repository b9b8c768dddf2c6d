# For .gitlab-ci.yml. Replace the URL and the profile's path with your own.
sandbox-profile:
  image: buildpack-deps:stable-curl
  variables:
    RELEASE: https://example.com/OWNER/registry-preflight/releases/download/v0.3.0
    NAME: registry-preflight-0.3.0-x86_64-unknown-linux-gnu
  script:
    - curl -fsSL --remote-name-all "$RELEASE/$NAME.tar.gz" "$RELEASE/$NAME.tar.gz.sha256"
    - sha256sum --check "$NAME.tar.gz.sha256"
    - tar -xzf "$NAME.tar.gz" -C /usr/local/bin --strip-components=1 "$NAME/registry-preflight"
    - registry-preflight --profile-only --profile sandbox.yaml
  rules:
    - changes: [sandbox.yaml]
