# shellcheck shell=sh
# Add these lines to ~/.bashrc or ~/.zshrc, so that each sandbox starts with working private installs.
# Commands that start no sandbox, such as `nono ps` or `codex login`, run unchanged.

# The aliases run the native binary, because the command on PATH may be a slower shim, as npm's is.
# The binary is looked up when the shell starts, and again if an upgrade has moved it.
registry_preflight_found=$(registry-preflight --generate path 2>/dev/null) || true
registry_preflight_path() {
  if [ -x "$registry_preflight_found" ]; then
    printf '%s\n' "$registry_preflight_found"
  else
    registry-preflight --generate path
  fi
}

# `--login all` has the sandbox's proxy add your logins, so the tokens stay outside.
# On macOS only nono can do that. For srt and Codex there, use `--expose HOST` and a read-only token.
alias srt='"$(registry_preflight_path)" run --login all srt'
alias nono='"$(registry_preflight_path)" run --login all nono'
alias codex='"$(registry_preflight_path)" run --login all codex'

# Claude Code and omac cannot keep a token outside. If your registry needs a login, add `--expose HOST`.
alias claude='"$(registry_preflight_path)" run claude'
# `omac start` also needs `registry-preflight --fix` once.
alias omac='"$(registry_preflight_path)" run omac'
