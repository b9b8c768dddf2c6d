# shellcheck shell=sh
# Add these lines to ~/.bashrc or ~/.zshrc, so that each sandbox starts with working private installs.
# Commands that start no sandbox, such as `nono ps` or `codex login`, run unchanged.

# `--login all` has the sandbox's proxy add your logins, so the tokens stay outside.
# On macOS only nono can do that. For srt and Codex there, use `--expose HOST` and a read-only token.
alias srt='registry-preflight run --login all srt'
alias nono='registry-preflight run --login all nono'
alias codex='registry-preflight run --login all codex'

# Claude Code and omac cannot keep a token outside. If your registry needs a login, add `--expose HOST`.
alias claude='registry-preflight run claude'
# `omac start` also needs `registry-preflight --fix` once.
alias omac='registry-preflight run omac'
