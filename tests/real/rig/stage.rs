//! A home, a private registry and a stand-in for the public one: what each client's test starts from.

use super::server::Server;
use super::{FILE_TOKEN, FORWARDED_TOKEN, bubblewrap, home_with};
use crate::support::{Home, PROFILE, Report, Run};

/// Without these, clients wait before they ask again.
const NO_RETRIES: [&str; 5] = [
    "npm_config_fetch_retries",
    "PNPM_CONFIG_FETCH_RETRIES",
    "PIP_RETRIES",
    "UV_HTTP_RETRIES",
    "CARGO_NET_RETRY",
];

pub struct Stage {
    pub home: Home,
    pub private: Server,
    /// Also the proxy for TLS, so that a client's built-in default leads here too.
    pub public: Server,
    /// The tool's options besides `--project`.
    pub options: Vec<String>,
}

impl Stage {
    pub fn with(tools: &[&str]) -> Self {
        let (mut home, public) = (home_with(tools), Server::public());
        for (name, value) in [
            ("https_proxy", public.url("").as_str()),
            ("no_proxy", "localhost,.acme.test,.example.test"),
        ] {
            home.set(name, value).set(&name.to_uppercase(), value);
        }
        for name in NO_RETRIES {
            home.set(name, "0");
        }
        Self {
            home,
            private: Server::private(),
            public,
            options: Vec::new(),
        }
    }

    /// Fills in `<HOST>` and `<URL>` of the private registry, `<PUBLIC>`, and the `<TOKEN>` of the home's files.
    pub fn fill(&self, text: &str) -> String {
        text.replace("<HOST>", &self.private.host())
            .replace("<URL>", &self.private.url(""))
            .replace("<PUBLIC>", &self.public.url(""))
            .replace("<TOKEN>", FILE_TOKEN)
    }

    pub fn file(&mut self, name: &str, text: &str) -> &mut Self {
        let text = self.fill(text);
        self.home.file(name, &text);
        self
    }

    pub fn set(&mut self, name: &str, value: &str) -> &mut Self {
        let value = self.fill(value);
        self.home.set(name, &value);
        self
    }

    pub fn option(&mut self, words: &str) -> &mut Self {
        let words = self.fill(words);
        self.options.extend(words.split(' ').map(str::to_owned));
        self
    }

    /// The private registry asks for the forwarded token, which this variable holds.
    pub fn require_token_in(&mut self, variable: &str) -> &mut Self {
        self.private.require(FORWARDED_TOKEN);
        self.set(variable, FORWARDED_TOKEN)
    }

    /// With the name that the home's logins have.
    pub fn forward_token(&mut self) -> &mut Self {
        self.require_token_in("READ_TOKEN")
            .option("--token ada@<HOST>=READ_TOKEN")
    }

    /// Writes the projection.
    pub fn report(&self) -> Report {
        self.home
            .projected(&self.options.iter().map(String::as_str).collect::<Vec<_>>())
    }

    /// Makes the workdir a member of a checkout, all of which the sandbox can write.
    pub fn in_checkout(&mut self) -> &mut Self {
        let profile = PROFILE.replace("filesystem: {", "filesystem: {allow: [~/work], ");
        self.home.profile(&profile);
        self.file("~/work/.git/HEAD", "")
    }

    /// Runs a script with no sandbox and no tool.
    pub fn outside(&self, script: &str) -> Run {
        self.home.shell("sh", &self.fill(script))
    }

    /// Runs a script in the sandbox, without the tool.
    pub fn bare(&self, script: &str) -> Run {
        bubblewrap::bare(&self.home, &self.fill(script))
    }

    pub fn after_eval(&self, script: &str) -> Run {
        self.guarded(|| {
            bubblewrap::after_eval(&self.home, &self.options.join(" "), &self.fill(script))
        })
    }

    pub fn by_exec(&self, script: &str) -> Run {
        self.guarded(|| {
            bubblewrap::by_exec(&self.home, &self.options.join(" "), &self.fill(script))
        })
    }

    /// No server may get the token of the home's files from the sandbox, and the public one may get none at all.
    fn guarded(&self, run: impl FnOnce() -> Run) -> Run {
        self.private.forget();
        self.public.forget();
        let run = run();
        assert!(
            !self.private.saw(FILE_TOKEN) && !self.public.saw("SECRET"),
            "{:#?}",
            self.public.requests()
        );
        assert!(!self.home.projection().contains("SECRET"));
        run
    }
}
