# Each hook lints the profile that its `args` name, as in `args: [--profile, sandbox.yaml]`.
- id: registry-preflight
  name: Lint the sandbox profile
  description: Fails when a sandbox profile exposes a file that holds registry logins. Builds the tool with Cargo.
  language: rust
  entry: registry-preflight --profile-only
  pass_filenames: false
- id: registry-preflight-installed
  name: Lint the sandbox profile
  description: The same, with the registry-preflight on your PATH.
  language: system
  entry: registry-preflight --profile-only
  pass_filenames: false
