//! The homes and commands that produce the example findings. A script replaces curl, so nothing is
//! contacted.

use std::os::unix::fs::PermissionsExt;

use registry_preflight::text::encoding::base64_encode;
use serde_json::{Value, json};

use crate::support::{Home, PROFILE};

const MAPPING: &str = "@acme:registry=https://npm.acme.test/\n";
const LOGIN: &str =
    "@acme:registry=https://npm.acme.test/\n//npm.acme.test/:_authToken=SECRETone\n";
const REFERENCE: &str =
    "@acme:registry=https://npm.acme.test/\n//npm.acme.test/:_authToken=${NPM_TOKEN}\n";
const CARGO: &str =
    "[registries.acme]\nindex = 'sparse+https://cargo.acme.test/'\ntoken = 'SECRETone'\n";
const PIP: &str = "[global]\nextra-index-url = https://ada:SECRETone@py.acme.test/simple\n";
const CERTIFICATE: &str = "-----BEGIN CERTIFICATE-----\nQUJD\n-----END CERTIFICATE-----\n";
const CONFIG: &str = "~/.config/registry-preflight/config.toml";
const OMAC: &str = "~/.config/omac/sandbox-profiles/default.json";
const CLAUDE: &str = "~/.claude/settings.json";
const PROJECT: &str = "--project ~/.cache/rp";

/// A builder for one example's home. `check` adds the finished home to the list.
struct Situation<'a>(Home, &'a mut Vec<(Home, String)>);

impl Situation<'_> {
    fn file(mut self, name: &str, text: &str) -> Self {
        self.0.file(name, text);
        self
    }

    fn npmrc(self, text: &str) -> Self {
        self.file("~/.npmrc", text)
    }

    fn in_project(self, name: &str, text: &str) -> Self {
        self.file(&format!("~/work/app/{name}"), text)
    }

    fn set(mut self, name: &str, value: &str) -> Self {
        self.0.set(name, value);
        self
    }

    fn program(self, name: &str, code: &str) -> Self {
        let path = format!("~/../bin/{name}");
        let this = self.file(&path, &format!("#!/bin/sh\n{code}\n"));
        std::fs::set_permissions(this.0.path(&path), PermissionsExt::from_mode(0o755)).unwrap();
        this
    }

    /// Installs a fake curl that answers every request with these headers, status and IP address.
    fn answer(self, headers: &str, status: u16, address: &str) -> Self {
        self.program(
            "curl",
            &format!("printf '{headers}\\n{status} 000 443 {address}'"),
        )
    }

    /// An omac profile that hides the home and blocks nothing else, with these keys replaced.
    fn omac(self, keys: Value) -> Self {
        self.file(OMAC, &with(serde_yaml::from_str(PROFILE).unwrap(), keys))
    }

    fn srt(self, denied: &[&str], keys: Value) -> Self {
        let profile = json!({
            "network": {"allowedDomains": ["*.acme.test", "registry.npmjs.org"], "deniedDomains": []},
            "filesystem": {"denyRead": denied, "allowWrite": ["."], "denyWrite": []},
        });
        self.program("srt", "echo 99.0.0")
            .file("~/.srt-settings.json", &with(profile, keys))
    }

    /// An srt profile whose proxy replaces a placeholder in `NPM_TOKEN` for this host.
    fn masking(self, denied: &str, host: &str) -> Self {
        let mask = json!({"name": "NPM_TOKEN", "mode": "mask", "injectHosts": [host]});
        let keys = json!({"network": {"tlsTerminate": {}}, "credentials": {"envVars": [mask]}});
        self.srt(&[denied], keys).set("NPM_TOKEN", "SECRETtwo")
    }

    fn nono(self, keys: Value) -> Self {
        let profile = json!({"meta": {"name": "own"}, "workdir": {"access": "readwrite"}});
        self.file("~/.config/nono/profiles/own.json", &with(profile, keys))
    }

    fn claude(self, keys: Value) -> Self {
        self.file(CLAUDE, &with(json!({"sandbox": {"enabled": true}}), keys))
    }

    fn check(self, arguments: &str) {
        self.1.push((self.0, arguments.to_owned()));
    }

    fn project(self, options: &str) {
        self.check(&format!("{PROJECT} {options}"));
    }
}

fn with(mut profile: Value, keys: Value) -> String {
    for (section, value) in keys.as_object().unwrap() {
        match value.as_object() {
            Some(keys) => keys
                .iter()
                .for_each(|(key, value)| profile[section][key] = value.clone()),
            None => profile[section] = value.clone(),
        }
    }
    profile.to_string()
}

fn home(all: &mut Vec<(Home, String)>) -> Situation<'_> {
    let mut home = Home::new();
    home.unset("REGISTRY_PREFLIGHT_PROFILE")
        .set("PATH", "<HOME>/../bin");
    Situation(home, all)
}

fn under_omac(all: &mut Vec<(Home, String)>) -> Situation<'_> {
    home(all).omac(json!({}))
}

fn with_login(all: &mut Vec<(Home, String)>) -> Situation<'_> {
    home(all)
        .srt(&[], json!({}))
        .npmrc(REFERENCE)
        .set("NPM_TOKEN", "SECRETtwo")
}

pub fn all() -> Vec<(Home, String)> {
    let mut all = Vec::new();
    for add in [
        mappings,
        logins,
        leaks,
        settings,
        projections,
        hosts,
        installs,
        online,
        set_ups,
    ] {
        add(&mut all);
    }
    all
}

fn mappings(all: &mut Vec<(Home, String)>) {
    home(all)
        .srt(&["~/.npmrc"], json!({}))
        .npmrc(LOGIN)
        .check("");
    under_omac(all)
        .npmrc(REFERENCE)
        .set("NPM_TOKEN", "SECRETtwo")
        .project("");
    home(all)
        .omac(json!({"filesystem": {"registry_config": ["npm"]}}))
        .npmrc(MAPPING)
        .check("");
    under_omac(all)
        .file("~/.config/pnpm/rc", MAPPING)
        .in_project("package-lock.json", "{}")
        .check("");
    for url in [
        "https://npm.acme.test/?key=1",
        "https://npm.acme.test/#a",
        "https://npm.acme.test/${TEAM}/",
        "https://${REGISTRY_HOST}/",
        "https://npm.acme.test/t/SECRETq7Zk2Lw9Xb4Tn1Vy8Rc3Hj/",
        "https://ada:SECRET/one@npm.acme.test/",
        "npm acme",
    ] {
        under_omac(all)
            .npmrc(&format!("@acme:registry={url}\n"))
            .set("TEAM", "a")
            .project("");
    }
    under_omac(all)
        .npmrc(&LOGIN.replace("@acme:", ""))
        .project("");
    let gitlab = LOGIN.replace(
        "npm.acme.test/",
        "gitlab.com/api/v4/groups/1/-/packages/npm/",
    );
    under_omac(all).npmrc(&gitlab).project("");
    home(all)
        .srt(&["~/.npmrc"], json!({}))
        .npmrc(&LOGIN.replace("@acme:", ""))
        .check("run srt");
    home(all)
        .omac(json!({"filesystem": {"override_deny": ["~/.npmrc"]}}))
        .npmrc(MAPPING)
        .check("");
    under_omac(all)
        .file("~/.cargo/config.toml", "[registries\n")
        .check("");
}

fn logins(all: &mut Vec<(Home, String)>) {
    let pip = "~/.config/pip/pip.conf";
    under_omac(all)
        .file(pip, PIP)
        .set("T", "SECRETtwo")
        .project("--token T");
    under_omac(all)
        .file(pip, PIP)
        .set("T", "SECRET/two%")
        .project("--token ada@py.acme.test=T");
    under_omac(all)
        .file(
            "~/.config/go/env",
            "GOPROXY=https://ada:SECRETone@go.acme.test\n",
        )
        .set("T", "SECRET/two%")
        .project("--token ada@go.acme.test=T");
    under_omac(all)
        .file("~/.cargo/config.toml", CARGO)
        .in_project(
            ".cargo/config.toml",
            "[registries.acme]\nindex = 'sparse+https://other.test/'\n",
        )
        .set("T", "SECRETtwo")
        .project("--token cargo.acme.test=T");
    home(all)
        .omac(json!({"environment": {"allow_vars": ["NPM_CONFIG_USERCONFIG"]}}))
        .npmrc(REFERENCE)
        .set("NPM_TOKEN", "SECRETtwo")
        .project("");
    under_omac(all)
        .in_project(".npmrc", REFERENCE)
        .set("NPM_TOKEN", "SECRETtwo")
        .check("--client pnpm");
    home(all)
        .masking("~/.npmrc", "other.acme.test")
        .npmrc(REFERENCE)
        .project("");
    home(all)
        .masking("~/.npmrc", "other.acme.test")
        .npmrc(LOGIN)
        .project("--token NPM_TOKEN");
    let route = json!({"upstream": "https://py.acme.test", "credential_key": "env://T"});
    home(all)
        .nono(json!({"network": {"credentials": ["a"], "custom_credentials": {"a": route}}}))
        .file(pip, PIP)
        .set("T", "SECRETtwo")
        .check("--sandbox nono --profile ~/.config/nono/profiles/own.json");
    let table = "[registry.'npm.acme.test']\ncommand = ['fetch-token']\n";
    home(all)
        .srt(&[], json!({}))
        .npmrc(MAPPING)
        .file(CONFIG, table)
        .check("run srt");
    home(all)
        .srt(&[], json!({}))
        .npmrc(MAPPING)
        .file(CONFIG, table)
        .program("fetch-token", "exit 1")
        .check("run --login all srt");
    home(all)
        .claude(json!({}))
        .npmrc(MAPPING)
        .file(CONFIG, table)
        .check("run --login all claude");
    under_omac(all).npmrc(MAPPING).project("--token NPM_TOKEN");
}

fn leaks(all: &mut Vec<(Home, String)>) {
    home(all).claude(json!({})).npmrc(LOGIN).check("");
    home(all)
        .claude(json!({"sandbox": {"filesystem": {"denyRead": ["~/.npmrc"]}}}))
        .npmrc(LOGIN)
        .check("");
    home(all)
        .claude(json!({}))
        .npmrc(REFERENCE)
        .set("NPM_TOKEN", "SECRETtwo")
        .check("run --login all claude");
    home(all)
        .srt(&[], json!({}))
        .npmrc(&format!("{REFERENCE}@old:registry=http://old.acme.test/\n//old.acme.test/:_authToken=${{NPM_TOKEN}}\n"))
        .set("NPM_TOKEN", "SECRETq7Zk2Lw9Xb4")
        .file("~/.bashrc", "export NPM_TOKEN=SECRETq7Zk2Lw9Xb4\n")
        .check("run --login npm.acme.test srt");
    home(all)
        .srt(&[], json!({}))
        .npmrc(&LOGIN.replace("one", "q7Zk2Lw9Xb4"))
        .set("GITHUB_TOKEN", "SECRETq7Zk2Lw9Xb4")
        .check("run --login all srt");
    home(all)
        .masking("~/.cargo", "cargo.acme.test")
        .file("~/.cargo/config.toml", CARGO)
        .project("--token NPM_TOKEN");
    home(all)
        .omac(json!({"filesystem": {"read": ["~/.cargo"]}}))
        .check("--profile-only");
}

fn settings(all: &mut Vec<(Home, String)>) {
    under_omac(all).npmrc("ignore-scripts=true\n").check("");
    under_omac(all).npmrc("ignore-scripts=true\n").project("");
    under_omac(all).npmrc("some-key=1\n").project("");
    under_omac(all)
        .npmrc("script-shell=<HOME>/bin/sh\n")
        .project("");
    let pinned = format!("{MAPPING}cafile=<HOME>/ca.pem\n");
    under_omac(all).npmrc(&pinned).project("");
    under_omac(all)
        .in_project(".npmrc", &pinned)
        .file("~/ca.pem", CERTIFICATE)
        .check("");
    for allowed in ["*", "PATH"] {
        home(all)
            .omac(json!({"environment": {"allow_vars": [allowed]}}))
            .npmrc(MAPPING)
            .file("~/ca.pem", CERTIFICATE)
            .set("NODE_EXTRA_CA_CERTS", "<HOME>/ca.pem")
            .check("");
    }
    home(all)
        .masking("~/.netrc", "npm.acme.test")
        .in_project(".npmrc", &pinned)
        .file("~/ca.pem", CERTIFICATE)
        .project("");
}

fn projections(all: &mut Vec<(Home, String)>) {
    for keys in [
        json!({"environment": {"allow_vars": ["PATH"]}}),
        json!({"filesystem": {"read": ["~/.nvm"]}}),
        json!({"filesystem": {"allow": ["~/.cache/rp"]}}),
    ] {
        home(all).omac(keys).npmrc(MAPPING).project("--client deno");
    }
    under_omac(all)
        .npmrc(MAPPING)
        .project("--verify -- /usr/bin/env");
    home(all)
        .srt(&["~/.yarnrc"], json!({}))
        .file("~/.yarnrc", "registry \"https://npm.acme.test/\"\n")
        .check("--client yarn");
}

fn hosts(all: &mut Vec<(Home, String)>) {
    let azure = MAPPING.replace(
        "npm.acme.test/",
        "pkgs.dev.azure.com/acme/_packaging/feed/npm/registry/",
    );
    home(all).srt(&[], json!({})).npmrc(&azure).check("");
    home(all)
        .srt(&[], json!({}))
        .npmrc(&MAPPING.replace("npm.acme.test", "acme.jfrog.io"))
        .check("");
    home(all)
        .srt(&[], json!({"network": {"allowedDomains": ["localhost"]}}))
        .npmrc("@acme:registry=http://localhost:4873/\n")
        .check("");
    let codex = "default_permissions = 'dev'\nfeatures.network_proxy.enabled = true
[permissions.dev]\nextends = ':workspace'\nnetwork.enabled = true\nnetwork.domains.'npm.acme.test' = 'allow'
[permissions.dev.network.mitm.hooks.login]\nhost = 'npm.acme.test'\nmethods = ['GET']\npath_prefixes = ['/']\naction = ['strip']
[permissions.dev.network.mitm.actions.strip]\nstrip_request_headers = ['cookie']\n";
    home(all)
        .file("~/.codex/config.toml", codex)
        .npmrc(MAPPING)
        .check("");
}

fn installs(all: &mut Vec<(Home, String)>) {
    let allowing = |hosts: &[&str]| json!({"network": {"allowedDomains": hosts}});
    home(all)
        .srt(&[], allowing(&["example.test"]))
        .check("--client npm");
    home(all)
        .srt(
            &[],
            allowing(&[
                "plugins.gradle.org",
                "repo.maven.apache.org",
                "proxy.golang.org",
                "api.nuget.org",
            ]),
        )
        .check("--client maven,gradle,go,nuget");
    home(all)
        .srt(&[], json!({}))
        .npmrc("https-proxy=http://proxy.acme.test:8080\n")
        .check("--client npm");
    home(all)
        .srt(&[], json!({}))
        .file("~/work/package.json", r#"{"workspaces": ["app"]}"#)
        .in_project("package.json", "{}")
        .check("");
    home(all)
        .srt(&[], json!({}))
        .set("REGISTRY_PREFLIGHT_PLATFORM", "macos")
        .check("--client gradle,go");
    home(all)
        .srt(&[], json!({}))
        .file("~/.local/share/pnpm/store/v10/index", "")
        .in_project("pnpm-lock.yaml", "")
        .in_project(
            "node_modules/.modules.yaml",
            "storeDir: <HOME>/.local/share/pnpm/store/v10\n",
        )
        .check("run srt");
}

fn online(all: &mut Vec<(Home, String)>) {
    let expired = base64_encode("reftkn:01:1600000000:SECRETrandom");
    let (lock, download) = (
        "package-lock.json",
        r#"{"resolved": "https://npm.acme.test/a/-/a-1.0.0.tgz"}"#,
    );
    let many =
        String::from_iter((0..65).map(|n| format!("@s{n}:registry=https://r{n}.acme.test/\n")));
    with_login(all)
        .npmrc(&LOGIN.replace("SECRETone", &expired))
        .check("");
    with_login(all)
        .answer("", 401, "192.0.2.1")
        .in_project(lock, download)
        .check("--online");
    with_login(all)
        .answer("", 429, "192.0.2.1")
        .check("--online");
    with_login(all).program("curl", "exit 60").check("--online");
    with_login(all)
        .answer("location: https://files.example.test/a", 302, "127.0.0.1")
        .in_project(lock, download)
        .check("--online");
    with_login(all)
        .npmrc(&many)
        .answer("", 200, "192.0.2.1")
        .check("--online");
    with_login(all).check("--online");
}

fn set_ups(all: &mut Vec<(Home, String)>) {
    let command = "/opt/old/registry-preflight hook --sandbox claude";
    let hooks = json!({"SessionStart": [{"hooks": [{"type": "command", "command": command}]}]});
    home(all)
        .claude(json!({"hooks": hooks}))
        .npmrc(MAPPING)
        .check("");
    home(all)
        .program("registry-preflight", "")
        .claude(
            serde_json::from_str(
                &json!({"hooks": hooks, "disableAllHooks": true})
                    .to_string()
                    .replace("/opt/old/", ""),
            )
            .unwrap(),
        )
        .npmrc(MAPPING)
        .check("");
    let in_tools = json!({"hooks": hooks, "sandbox": {"enabled": true, "filesystem": {"allowWrite": ["/opt/old"]}}});
    home(all).claude(in_tools).npmrc(MAPPING).check("");
    let saved = "[shell_environment_policy.set]\nREGISTRY_PREFLIGHT_SAVED = 'npm_config_cache'
npm_config_cache = '/tmp/registry-preflight-0123456789abcdef01234567/npm'\n";
    home(all).file("~/.codex/config.toml", saved).check("");
}
