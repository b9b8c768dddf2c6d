# shellcheck shell=sh
# For ~/.bashrc or ~/.zshrc: each sandbox then starts with working private installs.
# Commands that start no sandbox, such as `nono ps` or `codex login`, pass untouched.

# `--login all` has the sandbox's proxy add the logins that your own files hold, and the tokens stay outside.
alias srt='registry-preflight run --login all srt'
alias nono='registry-preflight run --login all nono'
alias codex='registry-preflight run --login all codex'

# These two cannot keep a token outside. For a registry with a login, add `--expose HOST`, and use a read-only token.
alias claude='registry-preflight run claude'
# `omac start` also needs `registry-preflight --fix` once.
alias omac='registry-preflight run omac'
