# For .gitlab-ci.yml. Replace the URL and the profile's path with your own.
sandbox-profile:
  image: rust:1
  script:
    - cargo install --locked --git https://example.com/OWNER/registry-preflight
    - registry-preflight --profile-only --profile sandbox.yaml
  rules:
    - changes: [sandbox.yaml]
