//! The starting point of each client's test: a home, a private registry and a mock public registry.

use super::server::Server;
use super::{FILE_TOKEN, FORWARDED_TOKEN, bubblewrap, home_with};
use crate::support::{Home, PROFILE, Report, Run};

/// Environment variables that are set to 0, so that clients fail at once and do not retry.
const NO_RETRIES: [&str; 5] = [
    "npm_config_fetch_retries",
    "PNPM_CONFIG_FETCH_RETRIES",
    "PIP_RETRIES",
    "UV_HTTP_RETRIES",
    "CARGO_NET_RETRY",
];

/// A scratch home with two registries, and the options to run the tool with.
pub struct Stage {
    pub home: Home,
    pub private: Server,
    /// The mock public registry. It is also the HTTPS proxy, so requests to a client's default registry
    /// arrive here.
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

    /// Makes the private registry require the forwarded token, and puts that token in `variable`.
    pub fn require_token_in(&mut self, variable: &str) -> &mut Self {
        self.private.require(FORWARDED_TOKEN);
        self.set(variable, FORWARDED_TOKEN)
    }

    /// Requires the forwarded token and passes it with `--token`, under the user name of the home's logins.
    pub fn forward_token(&mut self) -> &mut Self {
        self.require_token_in("READ_TOKEN")
            .option("--token ada@<HOST>=READ_TOKEN")
    }

    /// Writes the projection, and returns the report.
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

    /// Calls `run`, and asserts that no server received `FILE_TOKEN` and that the public one received no
    /// token at all.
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
