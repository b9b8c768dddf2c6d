# shellcheck shell=sh
# For ~/.bashrc or ~/.zshrc: each sandbox then starts with working private installs.
# `--login all` has the sandbox's proxy add the logins that your own files hold, and the tokens stay outside.
alias claude='registry-preflight run --login all claude'
alias srt='registry-preflight run --login all srt'
alias nono='registry-preflight run --login all nono'
alias codex='registry-preflight run --login all codex'
# omac's proxy adds no login. `omac start` needs `registry-preflight --fix` once.
alias omac='registry-preflight run omac'
