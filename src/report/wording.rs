//! Puts each finding's heading and reason into words. The fixes are worded in `check`, where
//! they are chosen.

use crate::check::reason::{
    Blocking, ClientLoss, Heading, LoginName, Packages, Reason, SettingsLoss, SourceState,
    TokenLoss,
};
use crate::check::{Finding, Id};
use crate::model::online::Silence;
use crate::projection::Refusal;
use crate::secret::{Flaw, Host};
use crate::text::enumerate;

const LOGIN_MISSING: &str = "Installs that need this login will fail with 401 or 403.";
const ANY_CODE_READS: &str = "Any code in the sandbox can read the token and send it away.";
const TLS_FAILS: &str =
    "Installs from a registry that uses this CA will fail with a certificate error.";
const DOWNLOADS_FAIL: &str = "The client will find packages, but will fail to download them.";
const HOOK_IS_DEAD: &str = "Sessions will not see later changes to your registry files.";

/// A finding in words.
pub struct Message {
    /// What is wrong, as a clause with no full stop.
    pub problem: String,
    /// What will happen, in whole sentences.
    pub consequence: String,
}

impl Message {
    fn new(problem: impl Into<String>, consequence: impl Into<String>) -> Self {
        Self {
            problem: problem.into(),
            consequence: consequence.into(),
        }
    }

    pub fn of(finding: &Finding) -> Self {
        let mut message = of_reason(finding);
        if finding.remarks.is_projects_host
            && matches!(finding.id(), Id::HostBlocked | Id::CredentialHidden)
        {
            message.problem += " (only the project's files mention that host)";
        }
        if finding.remarks.stops_public_installs {
            message.consequence += " Public installs are stopped too, so that no stranger's package is installed. --no-fail-closed allows them.";
        }
        message
    }
}

/// The heading, the line, the problem and the consequence, for formats that show one text.
pub fn in_one_text(finding: &Finding) -> String {
    let Message {
        problem,
        consequence,
    } = Message::of(finding);
    let has_cause = matches!(
        &finding.heading,
        Heading::Source(
            _,
            SourceState::Hidden(_) | SourceState::WouldBeHidden | SourceState::Exposed { .. }
        )
    );
    let joint = match finding.at.line {
        Some(line) if matches!(finding.heading, Heading::Source(_, SourceState::Irrelevant)) => {
            format!(", line {line}:")
        }
        Some(line) => format!(". Line {line}:"),
        None if has_cause => ";".to_owned(),
        None => ":".to_owned(),
    };
    format!(
        "{}{joint} {problem}. {consequence}",
        heading(&finding.heading)
    )
}

pub fn heading(topic: &Heading) -> String {
    match topic {
        Heading::Source(name, state) => format!("{name}{}", after_name(state)),
        Heading::Projection(dir) => format!("The secret-free configs in {dir}"),
        Heading::Login(host) => format!("The login for {host}"),
        Heading::ConfigFile => "registry-preflight's config file".to_owned(),
        Heading::Launch => "This launch has side effects".to_owned(),
        Heading::SavedSetup(profile) => format!("The set-up that --fix saved in {profile}"),
        Heading::Online => "--online".to_owned(),
        Heading::Verification => "The real sandbox does not match the profile".to_owned(),
        Heading::PublicInstalls(client) => {
            format!("{client} cannot install even public packages in the sandbox")
        }
        Heading::OwnCache(client, cache) => {
            format!("{client} uses a separate {cache} in the sandbox")
        }
    }
}

/// What follows the name of a source in a heading.
pub fn after_name(state: &SourceState) -> String {
    match state {
        SourceState::Hidden(why) => format!(" is hidden from the sandbox: {why}"),
        SourceState::WouldBeHidden => {
            " would be hidden from the sandbox: no rule grants access to it".to_owned()
        }
        SourceState::Exposed { other_path, grant } => format!(
            " is readable in the sandbox{}: {}",
            other_path
                .as_ref()
                .map_or(String::new(), |path| format!(" as {path}")),
            grant
                .as_ref()
                .map_or("no rule denies it".to_owned(), |(key, text)| format!(
                    "{key} has {text}"
                ))
        ),
        SourceState::Readable => " is readable in the sandbox".to_owned(),
        SourceState::Passed => " is passed into the sandbox".to_owned(),
        SourceState::Unchecked => " could not be checked".to_owned(),
        SourceState::Irrelevant => String::new(),
    }
}

fn of_reason(finding: &Finding) -> Message {
    use Reason::*;
    let host = finding.at.host.as_ref().map_or(
        "a URL that is not shown because it may hold a secret",
        Host::as_str,
    );
    let installer = match finding.heading {
        Heading::PublicInstalls(client) => client,
        _ => "the client",
    };
    let mapped = |packages| mapping(packages, &finding.at.scopes, host);
    match &finding.reason {
        MappingHidden(packages) => Message::new(mapped(packages), without_mapping(packages)),
        MappingUnneeded(packages) => Message::new(
            mapped(packages),
            format!(
                "This project does not use {0}, so the setting is not copied. Add --client if you run {0} here.",
                packages.client.title
            ),
        ),
        MappingProjected(packages) => Message::new(
            mapped(packages),
            "The sandbox gets a secret-free copy of this setting, so no action is needed.",
        ),
        MappingRestoredBySandbox(packages) => Message::new(
            mapped(packages),
            "The sandbox passes this setting to the client by itself, so no action is needed.",
        ),
        MappingRefused {
            packages,
            refusal,
            displaced,
            falls_open,
        } => {
            let why = why_refused(*refusal, displaced);
            let consequence = match falls_open {
                true => format!(
                    "{} The URL was not copied into the sandbox, because {why}.",
                    without_mapping(packages)
                ),
                false => format!("These installs are blocked on purpose, because {why}."),
            };
            Message::new(mapped(packages), consequence)
        }

        LoginHidden(name, loss) => Message::new(login(name) + " is hidden", without_login(*loss)),
        LoginProjected(name) => Message::new(
            login(name) + " is replaced",
            "The client gets the token from an environment variable, so no action is needed.",
        ),
        LoginAddedByProxy(name) => Message::new(
            login(name) + " is not needed inside",
            "The sandbox's proxy adds a login to requests for that host.",
        ),
        LoginIgnored(name, client) => Message::new(
            format!(
                "{} comes from a variable, which {} does not expand in a project's file",
                login(name),
                client.title
            ),
            LOGIN_MISSING,
        ),
        LoginMasked { name, why, loss } => Message::new(
            format!(
                "{} is replaced by a placeholder, because {why}",
                login(name)
            ),
            without_login(*loss),
        ),
        LoginStripped {
            name,
            variable,
            why,
            loss,
        } => Message::new(
            format!(
                "{} is in ${variable}, which the sandbox does not get: {why}",
                login(name)
            ),
            without_login(*loss),
        ),
        LoginUndelivered => Message::new(
            "the token could not be passed to the sandbox",
            LOGIN_MISSING,
        ),
        LoginUnrequested => Message::new(
            format!("the login for {host} is not passed to the sandbox unless an option names it"),
            LOGIN_MISSING,
        ),

        LoginReadable(name) => Message::new(login(name) + " is exposed", ANY_CODE_READS),
        LoginReadableByAgent {
            name,
            asks_first,
            why,
        } => {
            let when = if *asks_first {
                "if you approve"
            } else {
                "without asking"
            };
            Message::new(
                login(name) + " is hidden from commands only",
                format!("The agent's own file tool can read the token {when}, because {why}."),
            )
        }
        LoginStaysInside(why) => Message::new(
            format!("--login could not keep the token out of the sandbox, because {why}"),
            ANY_CODE_READS,
        ),
        CopyInStartupFile => Message::new(
            format!("the file contains the token for {host}"),
            ANY_CODE_READS,
        ),
        CopyNeededByOtherLogin => Message::new(
            format!(
                "the variable holds the token for {host}, and must stay because your files use it for another registry too"
            ),
            ANY_CODE_READS,
        ),
        CopyUnmasked { variable, copy } => Message::new(
            format!(
                "the sandbox masks ${variable}, but the client needs the token in ${copy}, which is not masked"
            ),
            ANY_CODE_READS,
        ),
        LoginStoreReadable(client) => Message::new(
            format!("{} can store a login in this file", client.title),
            "Any code in the sandbox can read the logins that users keep there.",
        ),

        SettingsHidden(names, loss) => Message::new(
            format!("the client will not see {}", enumerate(names)),
            without_settings(loss),
        ),
        SettingsProjected(names) => Message::new(
            format!("the file sets {}", enumerate(names)),
            "The sandbox gets a secret-free copy of these settings, so no action is needed.",
        ),
        OverrideUngranted(key) => Message::new(
            format!(
                "{key} lists the file, but that only lifts its protection and does not grant access"
            ),
            "The file stays hidden, so private installs will fail with 404, 401 or 403.",
        ),

        CaFileUncopied { key } => Message::new(
            format!(
                "{key} names a path that the sandbox cannot read, and that holds no PEM certificate to copy"
            ),
            "Installs from a private registry may fail with a certificate error.",
        ),
        CaFileHidden { key, why } => Message::new(
            format!("{key} names a CA file that the sandbox cannot read, because {why}"),
            TLS_FAILS,
        ),
        CaVariableStripped => Message::new(
            "the client will not get the CA file that this variable names",
            TLS_FAILS,
        ),
        CaVariableFileHidden { why } => Message::new(
            format!("the sandbox cannot read the CA file that this variable names, because {why}"),
            TLS_FAILS,
        ),
        CaPinned {
            key,
            proxy_key,
            client,
        } => Message::new(
            format!(
                "{key} allows only your own CA, but {proxy_key} makes the sandbox's proxy sign with another"
            ),
            format!("{} will fail with a certificate error.", client.title),
        ),

        ExportBlocked { variable, why } => Message::new(
            format!("${variable} will not reach the sandbox, because {why}"),
            "The client will not find your private registries or their logins.",
        ),
        TokenStaysMasked { variable, why } => Message::new(
            format!("the token in ${variable} is replaced by a placeholder, because {why}"),
            "Installs that need the token will fail with 401 or 403.",
        ),
        ProjectionUnreadable {
            file,
            why,
            is_uncertain,
        } => Message::new(
            format!("the sandbox cannot read {file} in that folder, because {why}"),
            match is_uncertain {
                true => {
                    "Some versions of the sandbox replace that folder with an empty one, and the client then finds no private registry."
                }
                false => "The client will find no private registry, and will ask the public one.",
            },
        ),
        ProjectionWritable { rule, is_mounted } => Message::new(
            format!(
                "the sandbox can write to that folder, because {} has {}",
                rule.key, rule.text
            ),
            match is_mounted {
                true => {
                    "Code in the container could rewrite these files, and send later installs to another registry."
                }
                false => {
                    "Sandboxed code could rewrite these files, and send your own installs to another registry."
                }
            },
        ),
        TokenUnset(variable) => {
            let whose = finding
                .at
                .host
                .as_ref()
                .map_or(String::new(), |host| format!(" for {host}"));
            Message::new(
                format!("${variable} is unset or empty"),
                format!("Installs that need the token{whose} will fail with 401 or 403."),
            )
        }
        TokenCommandFailed(why) => Message::new(
            format!("the token command for {host} gave no token, because {why}"),
            LOGIN_MISSING,
        ),

        HostBlocked {
            blocking,
            is_download_host,
            why,
        } => {
            let role = if *is_download_host {
                ", which serves the registry's downloads,"
            } else {
                ""
            };
            Message::new(
                format!("the sandbox blocks {host}{role} because {why}"),
                without_host(blocking),
            )
        }
        HostBypassesProxy(client) => Message::new(
            format!(
                "{host} can be reached only through the sandbox's proxy, but the sandbox lists it in NO_PROXY"
            ),
            format!(
                "{} will bypass the proxy, and fail to connect.",
                client.title
            ),
        ),
        ProxyRefusesScopes { proxy_key } => Message::new(
            format!("{proxy_key} has rules for {host}, which makes the proxy refuse URLs with %2f"),
            "Installs of scoped packages, such as @acme/widget, will fail.",
        ),
        DownloadHostBlocked { registry, why } => Message::new(
            format!(
                "{registry} redirects downloads to {host}, which the sandbox blocks because {why}"
            ),
            "Downloads will fail in the sandbox.",
        ),
        AddressBlocked { why } => Message::new(
            format!("{host} resolves to a private IP address, and {why}"),
            "Installs from that host will fail in the sandbox.",
        ),

        ClientUnreached { client, why, loss } => {
            let outcome = match loss {
                ClientLoss::Mapping => client.without_mapping.to_owned(),
                ClientLoss::Login => "will send no token, and get a 401 or 403".to_owned(),
                ClientLoss::Setting => "will run without that setting".to_owned(),
                ClientLoss::Stopped(variable) => format!(
                    "could install a stranger's public package, so {variable} is set to stop its installs. --no-fail-closed allows them"
                ),
            };
            let title = client.title;
            Message::new(
                format!(
                    "{title} cannot be pointed at the secret-free copy of this file, because {why}"
                ),
                format!("{title} {outcome}."),
            )
        }
        ClientsAbort { clients, error } => Message::new(
            format!(
                "{} will stop with an error at this file",
                enumerate(clients)
            ),
            format!("Opening the hidden file fails with {error}, so no install will work."),
        ),
        ConfigUnreadable(cause) => Message::new(
            format!("the file {cause}"),
            "The registries and logins in this file are not checked, and are not passed to the sandbox.",
        ),
        PredictionWrong {
            name,
            is_file,
            was_expected_inside,
        } => {
            let (inside, outside) = if *is_file {
                ("readable", "hidden")
            } else {
                ("passed", "stripped")
            };
            let (expected, seen) = if *was_expected_inside {
                (inside, outside)
            } else {
                (outside, inside)
            };
            Message::new(
                format!("{name} should be {expected} according to the profile, but is {seen}"),
                "Other findings in this report may be wrong too.",
            )
        }

        PublicRegistryBlocked { hosts, why } => {
            let hosts = enumerate(&Vec::from_iter(hosts.iter().map(Host::as_str)));
            Message::new(
                format!("the sandbox blocks {hosts} because {why}"),
                "Every install of a public package will fail.",
            )
        }
        PublicDownloadsBlocked { registry, why } => Message::new(
            format!(
                "{registry} redirects downloads to {host}, which the sandbox blocks because {why}"
            ),
            DOWNLOADS_FAIL,
        ),
        CacheReadOnly {
            cache,
            folders,
            key,
        } => {
            let why = key.as_ref().map_or(String::new(), |key| {
                format!(", because {key} does not include that")
            });
            Message::new(
                format!(
                    "{installer} cannot write to its {cache}, {}{why}",
                    enumerate(folders)
                ),
                "Installs will fail at the first download.",
            )
        }
        WorkspaceRootReadOnly(root) => Message::new(
            format!("{installer} cannot write to the workspace's root folder, {root}"),
            "Installs will fail, because they write the lock file there.",
        ),
        ProxyIgnored => Message::new(
            format!("{installer} ignores HTTPS_PROXY, and so bypasses the sandbox's proxy"),
            "Every download will fail.",
        ),
        ProxyReplaced { key, source } => Message::new(
            format!("{key} in {source} makes {installer} bypass the sandbox's proxy"),
            "Downloads that bypass the proxy will fail.",
        ),
        SocketsRefused => Message::new(
            format!(
                "{installer} connects to its own daemon on a random local port, which the sandbox blocks"
            ),
            "Every build will fail at the start.",
        ),
        SystemTrustRefused { why } => Message::new(
            format!("{installer} cannot use macOS's certificate service, because {why}"),
            "Every HTTPS request will fail.",
        ),

        CacheChanged { client, cache } => Message::new(
            format!(
                "node_modules was installed with a different {} {cache}",
                client.title
            ),
            format!(
                "`{} add` will fail in the sandbox until the packages are installed again.",
                client.names[0]
            ),
        ),
        LaunchChanged(changes) => Message::new(
            changes.join("; "),
            "Commands in the sandbox that rely on this may stop working.",
        ),

        TokenExpired => Message::new(
            format!("the token for {host} has expired, according to the date inside it"),
            LOGIN_MISSING,
        ),
        LoginRejected {
            status,
            was_sent,
            client,
        } => Message::new(
            match was_sent {
                true => format!("{host} refused the login ({status})"),
                false => {
                    format!("{host} asks for a login ({status}), and your files have none for it")
                }
            },
            format!(
                "{} will fail to install from that registry, even outside the sandbox.",
                client.title
            ),
        ),
        LoginUnproven { status, withheld } => Message::new(
            match withheld {
                Some(why) => {
                    format!(
                        "{host} answered {status} to a request without the login, which was not sent because {why}"
                    )
                }
                None => {
                    format!("{host} answered {status}, which does not show whether the login works")
                }
            },
            "The login was not tested, so an install may still be refused.",
        ),
        RegistryUnreachable(silence) => Message::new(
            format!("{host} gave no usable answer: {}", of_silence(*silence)),
            "Installs from that registry will fail, even outside the sandbox.",
        ),
        TooManyRegistries(limit) => Message::new(
            format!("you have more than {limit} registries, and only the first {limit} were asked"),
            "The other registries and their logins were not tested.",
        ),
        CurlMissing => Message::new(
            "curl is not on PATH, so no registry was asked",
            "Your logins were not tested.",
        ),

        SharedCache(variable) => Message::new(
            format!(
                "registry-preflight 0.3.0 pointed {variable} at one package cache for all projects"
            ),
            "Sandboxed code could leave a package there that later runs in another project, or outside the sandbox.",
        ),
        HookProgramMissing(program) => Message::new(
            format!("the hook runs {program}, which is missing or empty"),
            HOOK_IS_DEAD,
        ),
        HookWritable(file) => Message::new(
            format!("the hook runs {file}, which sandboxed code can change"),
            "Sandboxed code could then run outside the sandbox when the next session starts.",
        ),
        HookDisabled { why } => Message::new(
            format!("the hook will not run, because {why}"),
            HOOK_IS_DEAD,
        ),
    }
}

fn mapping(packages: &Packages, scopes: &[String], host: &str) -> String {
    const MAX_NAMED: usize = 5;
    match scopes.len() {
        _ if packages.is_all && !packages.has_address => {
            "all packages come from a registry that another file defines".to_owned()
        }
        _ if packages.is_all => format!("all packages come from {host}"),
        0 if !packages.has_address => "private packages come from a separate registry".to_owned(),
        0 => format!("private packages come from {host}"),
        1 => format!("{} comes from {host}", scopes[0]),
        2..=MAX_NAMED => format!("{} come from {host}", enumerate(scopes)),
        count => format!("{count} scopes come from {host}"),
    }
}

fn without_mapping(packages: &Packages) -> String {
    let outcome = match packages.is_mirror {
        true => "will bypass your mirror and ask the public registry",
        false => packages.client.without_mapping,
    };
    format!("{} {outcome}.", packages.client.title)
}

fn why_refused(refusal: Refusal, displaced: &str) -> String {
    let why = match refusal {
        Refusal::Displaces(_) => {
            return format!("the client would then no longer read {displaced}");
        }
        Refusal::NeedsLogin => {
            "the sandbox has no login for it, and public installs would then fail too. The credential-hidden warning says why"
        }
        Refusal::Forwards => {
            "the login is missing, and GitLab forwards requests without a login to the public registry"
        }
        Refusal::BesidePublicIndex => {
            "the main index could not be copied, and a public package could then win over the private one"
        }
        Refusal::TooLarge => "you have more registries than fit into the environment",
        Refusal::Flawed(Flaw::Query) => "the URL has a query string, which may be a secret",
        Refusal::Flawed(Flaw::Fragment) => "the URL has a #fragment, which may be a secret",
        Refusal::Flawed(Flaw::VariableInPath) => {
            "the URL's path has a variable, which may hold a secret"
        }
        Refusal::Flawed(Flaw::HoldsSecret) => "the URL contains one of your tokens",
        Refusal::Flawed(Flaw::TokenInPath) => "part of the URL's path looks like a token",
        Refusal::Flawed(Flaw::HostInPath) => {
            "the URL has an @ after the host, which suggests a password with /, ? or # in it"
        }
        Refusal::Flawed(Flaw::UnsetVariable) => {
            "the URL's host refers to a variable that is not set"
        }
        Refusal::Flawed(Flaw::Malformed | Flaw::BadName) => {
            "the line does not hold one valid URL under a valid name"
        }
    };
    why.to_owned()
}

fn login(name: &LoginName) -> String {
    match (&name.registry, name.is_commented_out) {
        (Some(registry), true) => format!("a commented-out token for {registry}"),
        (None, true) => "a commented-out token".to_owned(),
        (Some(registry), false) => format!("the login for {registry}"),
        (None, false) => "a login for an unknown host".to_owned(),
    }
}

fn without_login(loss: TokenLoss) -> String {
    let cause = match loss {
        TokenLoss::UserNameMissing => {
            return "The token is passed in, but user names are never copied. A registry that checks the name will answer 401 or 403.".to_owned();
        }
        TokenLoss::NeedsEncoding => {
            " The token of --token was not used, because this client needs it percent-encoded."
        }
        TokenLoss::HostChosenByProject => {
            " The token was withheld, because only the project's files say which host would get it."
        }
        TokenLoss::Divertible => {
            " The token was withheld, because the project's files could send it to another host."
        }
        TokenLoss::None => "",
    };
    format!("{LOGIN_MISSING}{cause}")
}

fn without_settings(loss: &SettingsLoss) -> &'static str {
    match loss {
        SettingsLoss::NoProjection => "The client will use its defaults, which may be less safe.",
        SettingsLoss::MayHoldSecret => {
            "The setting may hold a secret, so it is not copied. No action is needed unless your installs depend on it."
        }
        SettingsLoss::NoClientReadsThem => {
            "The setting is not copied, because this project's client does not read the file."
        }
        SettingsLoss::UnusableInside => {
            "The value would not work in the sandbox, so it is not copied. The client will use its default, which is usually fine."
        }
    }
}

fn without_host(blocking: &Blocking) -> &'static str {
    match blocking {
        Blocking::Asks => {
            "The sandbox will ask you before it connects, and refuse if nobody answers."
        }
        Blocking::Registry => "Every install from that host will fail.",
        Blocking::Downloads => DOWNLOADS_FAIL,
        Blocking::PossibleDownloads => {
            "Downloads will fail if the registry redirects them there. Use --online to find out."
        }
    }
}

pub fn of_silence(silence: Silence) -> String {
    match silence {
        Silence::NoAddress => "the host name was not found".to_owned(),
        Silence::NoConnection => "the connection failed".to_owned(),
        Silence::NoAnswer => "the request timed out".to_owned(),
        Silence::UnknownCertificate => "the certificate is from an unknown CA".to_owned(),
        Silence::NoTls => "the TLS handshake failed".to_owned(),
        Silence::Proxy(None) => "the connection to your proxy failed".to_owned(),
        Silence::Proxy(Some(status)) => format!("your proxy answered {status}"),
        Silence::ServerError(status) => format!("a server error ({status})"),
    }
}
