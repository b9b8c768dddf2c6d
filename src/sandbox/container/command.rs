//! Parses a docker or podman command line, to find out whether it starts a container and which
//! argument is the image.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::image::{ImageQuery, PullPolicy};
use crate::sandbox::Program;
use crate::sandbox::words::Words;

/// Unsupported container engines. Like Compose and the dev container CLI, they are recognised only
/// so that `run` can refuse them by name.
const OTHER_ENGINES: [&str; 2] = ["nerdctl", "finch"];

pub(super) const PROGRAM: Program = Program::new(
    &[
        "docker",
        "podman",
        "docker-compose",
        "podman-compose",
        "devcontainer",
        OTHER_ENGINES[0],
        OTHER_ENGINES[1],
    ],
    starts_container,
);

/// The docker and podman flags before the subcommand that take no value.
#[rustfmt::skip]
const GLOBAL_SWITCHES: [&str; 15] = [
    "-D", "--debug", "--tls", "--tlsverify", "-v", "--version", "-h", "--help",
    "-r", "--remote", "--syslog", "--noout", "--transient-store", "--trace", "--tls-verify",
];

/// The flags of `docker run` and `docker create` that take no value. All others are assumed to take
/// one, because the engines have about two hundred of those.
#[rustfmt::skip]
const SWITCHES: [&str; 36] = [
    "-d", "-i", "-t", "-P", "-q", "--detach", "--interactive", "--tty", "--publish-all", "--quiet", "--help",
    "--init", "--no-healthcheck", "--oom-kill-disable", "--privileged", "--read-only", "--rm", "--sig-proxy",
    "--use-api-socket", "--disable-content-trust", "--env-host", "--http-proxy", "--no-hostname", "--no-hosts",
    "--passwd", "--read-only-tmpfs", "--replace", "--rmi", "--rootfs", "--tls-verify", "--unsetenv-all",
    // podman also accepts its global flags after the subcommand.
    "--debug", "--remote", "--syslog", "--transient-store", "--noout",
];

/// The subcommands that run code in a container but cannot be given a projection. Each comes with
/// the nested subcommands that do so, or with an empty list if it always does.
const UNSUPPORTED_SUBCOMMANDS: [(&str, &[&str]); 13] = [
    (
        "compose",
        &["up", "run", "create", "build", "watch", "scale"],
    ),
    ("build", &[]),
    ("bake", &[]),
    ("buildx", &["build", "b", "bake"]),
    ("builder", &["build", "b", "bake"]),
    ("image", &["build"]),
    ("farm", &["build"]),
    ("kube", &["play"]),
    ("play", &["kube"]),
    ("stack", &["deploy", "up"]),
    ("service", &["create"]),
    ("sandbox", &["run", "create"]),
    ("container", &["runlabel"]),
];

/// The flags of `docker run` and `podman run` that select a platform variant of the image.
const VARIANT_FLAGS: [&str; 4] = ["--platform", "--arch", "--os", "--variant"];

/// The flags of the engine's `run` subcommand that its `pull` subcommand also accepts.
#[rustfmt::skip]
const PULL_FLAGS: [&str; 10] = [
    "--authfile", "--cert-dir", "--creds", "--decryption-key", "--disable-content-trust", "--quiet", "-q",
    "--retry", "--retry-delay", "--tls-verify",
];

/// The flags that select podman's store or service. podman also takes them after `run`.
#[rustfmt::skip]
const ENGINE_FLAGS: [&str; 10] = [
    "--connection", "--identity", "--imagestore", "--module", "--remote", "--root", "--runroot",
    "--storage-driver", "--storage-opt", "--url",
];

/// A parsed docker or podman command line.
pub(super) struct EngineCommand {
    /// The program, its global flags and its subcommand.
    pub head: Words,
    /// The whole command line, parsed for the flags that follow `run` or `create`. It has no flags
    /// for any other subcommand.
    pub flags: Words,
    /// The index of the `run` or `create` argument, if there is one.
    pub subcommand: Option<usize>,
    /// The index of the argument that names the image, if there is one.
    pub image: Option<usize>,
}

impl EngineCommand {
    pub fn parse(all: &[OsString]) -> Self {
        let head = Words::parse_switches(all, 1, &GLOBAL_SWITCHES);
        let is_at = |index: usize, word: &str| all.get(index).is_some_and(|own| own == word);
        let index = head.end + usize::from(is_at(head.end, "container"));
        let subcommand = (is_at(index, "run") || is_at(index, "create")).then_some(index);
        let flags =
            Words::parse_switches(all, subcommand.map_or(all.len(), |at| at + 1), &SWITCHES);
        let image = flags.end + usize::from(is_at(flags.end, "--"));
        Self {
            head,
            flags,
            subcommand,
            image: (image < all.len()).then_some(image),
        }
    }

    /// Parses a list of `docker run` flags with no program or image, such as a dev container's
    /// `runArgs`.
    pub fn flags_alone(words: &[OsString]) -> Words {
        Words::parse_switches(words, 0, &SWITCHES)
    }

    pub fn image(&self) -> Option<&str> {
        self.flags.all[self.image?].to_str()
    }

    /// Returns the image's name, followed by the command to run in the container.
    pub fn inner_words(&self) -> impl Iterator<Item = &str> {
        let words = &self.flags.all[self.image.unwrap_or(self.flags.all.len())..];
        words.iter().filter_map(|word| word.to_str())
    }

    pub fn program(&self) -> &str {
        let path = self.head.all.first().map(Path::new);
        path.and_then(|path| path.file_name()?.to_str())
            .unwrap_or_default()
    }

    /// Whether the program is podman. Any other program is given only flags that both docker and
    /// podman accept.
    pub fn is_podman(&self) -> bool {
        self.program().starts_with("podman")
    }

    pub fn passes_proxies(&self) -> bool {
        self.is_podman() && (self.flags.is_on("--http-proxy") || !self.flags.has(&["--http-proxy"]))
    }

    /// Returns the commands that inspect and pull this command's image, using the same engine and
    /// platform flags.
    pub fn image_query(&self) -> Option<ImageQuery> {
        let (head, flags) = (&self.head, &self.flags);
        let repeated = |names: &[&str]| {
            let spelled = flags.named(names).map(|flag| match flag.values.first() {
                Some(value) => format!("{}={value}", flag.name),
                None => flag.name.clone(),
            });
            Vec::from_iter(spelled.map(OsString::from))
        };
        let engine = [&head.all[..head.end], &repeated(&ENGINE_FLAGS)].concat();
        let (variant, image) = (repeated(&VARIANT_FLAGS), self.image()?);
        let mut query = ImageQuery::new(&engine, &variant, image)?;
        let before_image = query.pull.len() - 1;
        query
            .pull
            .splice(before_image..before_image, repeated(&PULL_FLAGS));
        query.pull_policy = match flags.last(&["--pull"]) {
            Some("never") => PullPolicy::Never,
            Some("always" | "newer") => PullPolicy::Always,
            _ => PullPolicy::IfMissing,
        };
        Some(query)
    }

    pub fn only_creates(&self) -> bool {
        self.subcommand
            .is_some_and(|index| self.flags.all[index] == "create")
    }

    /// Whether the container is removed when the command exits, which needs `--rm` and a foreground
    /// run.
    pub fn ends_with_launcher(&self) -> bool {
        let flags = &self.flags;
        flags.is_on("--rm")
            && !flags.is_on("-d")
            && !flags.is_on("--detach")
            && !self.only_creates()
    }
}

fn starts_container(all: &[OsString]) -> Result<bool> {
    let command = EngineCommand::parse(all);
    let program = command.program();
    let mut words = Vec::from_iter(all[command.head.end..].iter().map(|word| word.to_str()));
    if program.ends_with("-compose") {
        words = Vec::from_iter(all.iter().map(|word| word.to_str()));
        words[0] = Some("compose");
    }
    let words: Vec<&str> = words.into_iter().flatten().collect();
    let Some((&subcommand, rest)) = words.split_first() else {
        return Ok(false);
    };
    if program == "devcontainer" {
        ensure!(
            !["up", "build"].contains(&subcommand),
            "registry-preflight run does not support `devcontainer {subcommand}`. Run `registry-preflight --sandbox container` to see what to add to devcontainer.json"
        );
        return Ok(false);
    }
    if command.subcommand.is_some() && subcommand != "compose" {
        ensure!(
            !OTHER_ENGINES.contains(&program),
            "registry-preflight run does not support {program}. Use docker or podman"
        );
        return Ok(command.image.is_some() && !command.flags.is_on("--help"));
    }
    ensure!(
        !["docker", "podman"].contains(&subcommand),
        "registry-preflight run must start {subcommand} directly, because a wrapper command may drop environment variables. Remove the wrapper"
    );
    let unserved = UNSUPPORTED_SUBCOMMANDS
        .iter()
        .find(|(name, _)| *name == subcommand);
    if let Some((name, verbs)) = unserved.filter(|_| !rest.contains(&"--help")) {
        // Only Compose and buildx accept flags before their nested subcommand.
        let reach = if ["compose", "buildx"].contains(name) {
            rest.len()
        } else {
            1
        };
        let verb = rest.iter().take(reach).find(|word| verbs.contains(word));
        if verb.is_some() || verbs.is_empty() {
            let verb = verb.map(|verb| format!(" {verb}")).unwrap_or_default();
            bail!(
                "registry-preflight run supports `docker run` and `podman run`, but not `{name}{verb}`, which would start without your registries. See \"Compose\" and \"Image builds\" in docs/containers.md"
            );
        }
    }
    Ok(false)
}
