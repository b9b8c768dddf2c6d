complete -c registry-preflight -l profile -d 'The sandbox\'s profile; - is stdin [default: $REGISTRY_PREFLIGHT_PROFILE, else the sandbox\'s usual files]' -r -F
complete -c registry-preflight -l sandbox -d 'The profile\'s dialect [default: told from the file, else omac]' -r -f -a "omac\t''
claude\t''
srt\t''
codex\t''
nono\t''"
complete -c registry-preflight -l workdir -d 'Where the sandboxed command will run [default: the current directory]' -r -f -a "(__fish_complete_directories)"
complete -c registry-preflight -l project -d 'Write configs with no secret in them to DIR, and print the exports' -r -f -a "(__fish_complete_directories)"
complete -c registry-preflight -l token -d 'Take HOST\'s token from the variable VAR, which sandboxed code can then read (repeatable)' -r
complete -c registry-preflight -l client -d 'Clients that will run inside, besides those that the workdir shows' -r -f -a "npm\t''
pnpm\t''
yarn\t''
berry\t''
bun\t''
deno\t''
corepack\t''
pip\t''
uv\t''
poetry\t''
twine\t''
cargo\t''
maven\t''
gradle\t''
go\t''
bundler\t''
gem\t''
nuget\t''
conda\t''"
complete -c registry-preflight -l trust-path -d 'HOST\'s URL paths hold no secret, whatever they look like (repeatable)' -r
complete -c registry-preflight -l format -d 'The report\'s format' -r -f -a "human\t''
json\t''
sarif\t''
github\t''"
complete -c registry-preflight -l shell -d 'The language of the exports' -r -f -a "posix\t''
fish\t''"
complete -c registry-preflight -l fail-on -d 'Exit with 1 on a finding of this level or above [default: warning; never with --project]' -r -f -a "error\t''
warning\t''
note\t''
never\t''"
complete -c registry-preflight -l only -d 'Look at these ecosystems alone' -r -f -a "npm\t''
python\t''
cargo\t''
maven\t''
gradle\t''
go\t''
ruby\t''
nuget\t''
conda\t''"
complete -c registry-preflight -l ignore -d 'Leave out these findings (repeatable)' -r
complete -c registry-preflight -l verify-timeout -d 'How long the launcher may take under --verify' -r
complete -c registry-preflight -l color -d 'When to colour the report; auto honours NO_COLOR' -r -f -a "auto\t''
always\t''
never\t''"
complete -c registry-preflight -l json -d 'Short for --format json'
complete -c registry-preflight -l profile-only -d 'Lint the profile by itself; needs no home'
complete -c registry-preflight -l verify -d 'Run a probe through the launcher after --, and compare it with the prediction'
complete -c registry-preflight -s v -l verbose -d 'Show notes, and the files looked at'
complete -c registry-preflight -s q -l quiet -d 'Show errors only'
complete -c registry-preflight -s h -l help -d 'Print help'
complete -c registry-preflight -s V -l version -d 'Print version'
