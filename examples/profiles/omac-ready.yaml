# omac.yaml with what `--fix --token NPM_TOKEN` adds, for a home that uses every ecosystem.
workdir: { access: readwrite }
filesystem:
  read: [~/.gitconfig, ~/.cache/registry-preflight]
environment:
  allow_vars: [
    NPM_TOKEN, NPM_CONFIG_USERCONFIG, PNPM_CONFIG_USERCONFIG, PNPM_CONFIG_IGNORE_SCRIPTS, YARN_IGNORE_SCRIPTS,
    PIP_CONFIG_FILE, UV_CONFIG_FILE, XDG_CONFIG_DIRS, MAVEN_OPTS, GOENV, BUNDLE_USER_CONFIG, GEMRC, RestoreConfigFile,
    NUGET_COMMON_APPLICATION_DATA, CONDARC, GIT_CONFIG_GLOBAL,
    # These are named for your registries. A wildcard would let your own tokens in too.
    POETRY_REPOSITORIES_*, CARGO_REGISTRIES_ACME_INDEX, ORG_GRADLE_PROJECT_acmeUrl]
