# omac.yaml with the report's snippet pasted in.
workdir: { access: readwrite }
filesystem:
  read: [~/.gitconfig, ~/.cache/registry-preflight]
environment:
  allow_vars: [NPM_CONFIG_USERCONFIG, NPM_TOKEN]
