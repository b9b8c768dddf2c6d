//! Puts each finding's topic and reason into words. The fixes are worded in `check`, where they are chosen.

use crate::check::reason::{
    Blocking, ClientLoss, Heading, LoginName, Packages, Reason, SettingsLoss, SourceState,
    TokenLoss,
};
use crate::check::{Finding, Id};
use crate::model::online::Silence;
use crate::projection::Refusal;
use crate::secret::{Flaw, Host};
use crate::text::enumerate;

const LOGIN_MISSING: &str = "Installs that need it will fail with 401 or 403.";
const ANY_CODE_READS: &str = "Any code in the sandbox can read it there.";
const TLS_FAILS: &str = "TLS to a private registry will fail, if that authority signed for it.";
const DOWNLOADS_FAIL: &str = "The metadata will load, and the packages will fail.";
const HOOK_IS_DEAD: &str = "Sessions will miss every change to your registry files.";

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
            message.problem += " (only the project names that host)";
        }
        if finding.remarks.stops_public_installs {
            message.consequence += " So will public ones, which --no-fail-closed lets go on.";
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
        Heading::Projection(dir) => format!("The projection in {dir}"),
        Heading::Login(host) => format!("The login for {host}"),
        Heading::ConfigFile => "The config file".to_owned(),
        Heading::Launch => "This launch".to_owned(),
        Heading::SavedSetup(profile) => format!("What --fix saved in {profile}"),
        Heading::Online => "--online".to_owned(),
        Heading::Verification => "The real sandbox differs from the profile".to_owned(),
        Heading::PublicInstalls(client) => {
            format!("{client} cannot install public packages either")
        }
        Heading::OwnCache(client, cache) => {
            format!("{client} gets this repository's own {cache} in the sandbox")
        }
    }
}

/// What follows the name of a source in a heading.
pub fn after_name(state: &SourceState) -> String {
    match state {
        SourceState::Hidden(why) => format!(" is hidden from the sandbox: {why}"),
        SourceState::WouldBeHidden => {
            " would be hidden from the sandbox: no grant covers it".to_owned()
        }
        SourceState::Exposed { other_path, grant } => format!(
            " is readable in the sandbox{}: {}",
            other_path
                .as_ref()
                .map_or(String::new(), |path| format!(" as {path}")),
            grant
                .as_ref()
                .map_or("nothing denies it".to_owned(), |(key, text)| format!(
                    "{key} has {text}"
                ))
        ),
        SourceState::Readable => " is readable in the sandbox".to_owned(),
        SourceState::Passed => " passes into the sandbox".to_owned(),
        SourceState::Unchecked => " could not be checked".to_owned(),
        SourceState::Irrelevant => String::new(),
    }
}

fn of_reason(finding: &Finding) -> Message {
    use Reason::*;
    let host = finding
        .at
        .host
        .as_ref()
        .map_or("an address that cannot be shown", Host::as_str);
    let mapped = |packages| mapping(packages, &finding.at.scopes, host);
    match &finding.reason {
        MappingHidden(packages) => Message::new(mapped(packages), without_mapping(packages)),
        MappingUnneeded(packages) => Message::new(
            mapped(packages),
            without_mapping(packages)
                + " It is not projected, since the project's client does not read that file.",
        ),
        MappingProjected(packages) => {
            Message::new(mapped(packages), "The projection restores the mapping.")
        }
        MappingRestoredBySandbox(packages) => {
            Message::new(mapped(packages), "The sandbox itself restores the mapping.")
        }
        MappingRefused {
            packages,
            refusal,
            displaced,
            falls_open,
        } => {
            let why = why_refused(*refusal, displaced);
            let consequence = match falls_open {
                true => format!(
                    "{} The mapping was left out, since {why}.",
                    without_mapping(packages)
                ),
                false => format!(
                    "Installs that need it will fail: a dead end stands in its place, since {why}."
                ),
            };
            Message::new(mapped(packages), consequence)
        }

        LoginHidden(name, loss) => Message::new(login(name), without_login(*loss)),
        LoginProjected(name) => {
            Message::new(login(name), "The projection takes it from a variable.")
        }
        LoginAddedByProxy(name) => Message::new(
            login(name),
            "The sandbox's proxy adds a login for that host.",
        ),
        LoginIgnored(name, client) => Message::new(
            format!(
                "{} is a variable, which {} ignores in a project's file",
                login(name),
                client.title
            ),
            LOGIN_MISSING,
        ),
        LoginMasked { name, why, loss } => Message::new(
            format!("{} does not arrive, since {why}", login(name)),
            without_login(*loss),
        ),
        LoginStripped {
            name,
            variable,
            why,
            loss,
        } => Message::new(
            format!("{} is in ${variable}, and {why}", login(name)),
            without_login(*loss),
        ),
        LoginUndelivered => Message::new("it stays out", LOGIN_MISSING),
        LoginUnrequested => Message::new(format!("its login for {host} stays out"), LOGIN_MISSING),

        LoginReadable(name) => Message::new(
            login(name),
            "Any code in the sandbox can read it, and send it away.",
        ),
        LoginReadableByAgent {
            name,
            asks_first,
            why,
        } => {
            let when = if *asks_first {
                "once you allow it"
            } else {
                "without asking"
            };
            Message::new(login(name), format!("The agent can read it {when}: {why}."))
        }
        LoginStaysInside(why) => {
            Message::new(format!("it stays inside, since {why}"), ANY_CODE_READS)
        }
        CopyInStartupFile => Message::new(format!("it holds the token for {host}"), ANY_CODE_READS),
        CopyNeededByOtherLogin => Message::new(
            format!("it holds the token for {host}, and another login needs it"),
            ANY_CODE_READS,
        ),
        CopyUnmasked { variable, copy } => Message::new(
            format!("the sandbox masks {variable}, but not its copy in {copy}"),
            ANY_CODE_READS,
        ),
        LoginStoreReadable(client) => Message::new(
            format!("{} can keep a login there", client.title),
            "On a machine that has the file, any code in the sandbox can read it.",
        ),

        SettingsHidden(names, loss) => Message::new(
            format!("it sets {}", enumerate(names)),
            without_settings(loss),
        ),
        SettingsProjected(names) => Message::new(
            format!("it sets {}", enumerate(names)),
            "The projection restores that.",
        ),
        OverrideUngranted(key) => Message::new(
            format!("{key} names it, but that grants nothing"),
            "The file stays hidden, so installs that need it will fail with 404, 401 or 403.",
        ),

        CaFileUncopied { key } => Message::new(
            format!(
                "{key} names a file that the sandbox cannot read, and that has no PEM certificate to copy"
            ),
            "Without it, TLS to a private registry may fail.",
        ),
        CaFileHidden { key, why } => Message::new(
            format!("{key} names a CA bundle that is hidden, since {why}"),
            TLS_FAILS,
        ),
        CaVariableStripped => Message::new("it names a CA bundle", TLS_FAILS),
        CaVariableFileHidden { why } => {
            Message::new(format!("its CA bundle is hidden, since {why}"), TLS_FAILS)
        }
        CaPinned {
            key,
            proxy_key,
            client,
        } => Message::new(
            format!("{key} pins a CA, and under {proxy_key} the proxy signs with its own"),
            format!("{} will refuse the proxy's certificate.", client.title),
        ),

        ExportBlocked { variable, why } => Message::new(
            format!("{variable} will not arrive, since {why}"),
            "The client will go without it.",
        ),
        TokenStaysMasked { variable, why } => Message::new(
            format!("{variable} will not arrive, since {why}"),
            "The registry would get the placeholder, so the token was left out.",
        ),
        ProjectionUnreadable {
            file,
            why,
            is_uncertain,
        } => Message::new(
            format!("the sandbox cannot read {file}, since {why}"),
            match is_uncertain {
                true => {
                    "Some versions of the sandbox share that folder, and others have one of their own."
                }
                false => "The client will find no file there, and go by its defaults.",
            },
        ),
        ProjectionWritable { rule, is_mounted } => Message::new(
            format!(
                "the sandbox can change it, since {} has {}",
                rule.key, rule.text
            ),
            match is_mounted {
                true => {
                    "Code in the container could rewrite these files on your machine, and so redirect later installs."
                }
                false => {
                    "After eval your own shell trusts these files, so sandboxed code could redirect your installs."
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
                format!("The token{whose} was left out, since some clients stop at it."),
            )
        }
        TokenCommandFailed(why) => Message::new(
            format!("the token command for {host} gave no token: {why}"),
            LOGIN_MISSING,
        ),

        HostBlocked {
            blocking,
            is_download_host,
            why,
        } => {
            let role = if *is_download_host {
                ", which serves the downloads,"
            } else {
                ""
            };
            Message::new(
                format!("{host}{role} is blocked, since {why}"),
                without_host(blocking),
            )
        }
        HostBypassesProxy(client) => Message::new(
            format!("{host} is in the sandbox's NO_PROXY, and only its proxy can reach that host"),
            format!("{} will connect directly, and fail.", client.title),
        ),
        ProxyRefusesScopes { proxy_key } => Message::new(
            format!("{proxy_key} has rules for {host}, and they refuse a %2f"),
            "Every request for a scoped package's metadata will fail.",
        ),
        DownloadHostBlocked { registry, why } => Message::new(
            format!("{registry} sends downloads to {host}, which is blocked, since {why}"),
            "Downloads from it will fail in the sandbox.",
        ),
        AddressBlocked { why } => Message::new(
            format!("{host} has a private address, and {why}"),
            "Downloads from it will fail in the sandbox.",
        ),

        ClientUnreached { client, why, loss } => {
            let outcome = match loss {
                ClientLoss::Mapping => client.without_mapping.to_owned(),
                ClientLoss::Login => "will send no token, and get a 401 or 403".to_owned(),
                ClientLoss::Setting => "will run without that setting".to_owned(),
                ClientLoss::Stopped(variable) => format!(
                    "could install a stranger's package, so {variable} is set to stop it. --no-fail-closed lets it go on"
                ),
            };
            let title = client.title;
            Message::new(
                format!("the projection does not reach {title}, since {why}"),
                format!("{title} {outcome}."),
            )
        }
        ClientsAbort { clients, error } => Message::new(
            format!("{} will stop", enumerate(clients)),
            format!("Opening the file fails with {error}, with or without a projection."),
        ),
        ConfigUnreadable(cause) => Message::new(
            format!("the file {cause}"),
            "Whatever it maps or holds is neither checked nor projected.",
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
                format!("{name} should be {expected}, but is {seen}"),
                "The other findings may be wrong about it too.",
            )
        }

        PublicRegistryBlocked { hosts, why } => {
            let hosts = enumerate(&Vec::from_iter(hosts.iter().map(Host::as_str)));
            Message::new(
                format!("it cannot reach {hosts}, since {why}"),
                "Every public package will fail.",
            )
        }
        PublicDownloadsBlocked { registry, why } => Message::new(
            format!("{registry} sends downloads to {host}, which is blocked, since {why}"),
            DOWNLOADS_FAIL,
        ),
        CacheReadOnly {
            cache,
            folders,
            key,
        } => {
            let why = key.as_ref().map_or(String::new(), |key| {
                format!(", since {key} does not cover that")
            });
            Message::new(
                format!("it cannot write its {cache}, {}{why}", enumerate(folders)),
                "It will stop at the first download.",
            )
        }
        WorkspaceRootReadOnly(root) => Message::new(
            format!("it cannot write the workspace's root, {root}"),
            "An install from a member writes there.",
        ),
        ProxyIgnored => Message::new(
            "it ignores the sandbox's proxy, which HTTPS_PROXY names",
            "Every request will fail.",
        ),
        ProxyReplaced { key, source } => Message::new(
            format!("{key} in {source} takes it round the sandbox's proxy"),
            "Those requests will fail.",
        ),
        SocketsRefused => Message::new(
            "it talks to a process of its own on a random port, and the sandbox refuses that",
            "It will stop before it asks any registry.",
        ),
        SystemTrustRefused { why } => Message::new(
            format!("it cannot have macOS check a certificate, since {why}"),
            "Every request over TLS will fail.",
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
            "It comes with the option that you gave.",
        ),

        TokenExpired => Message::new(
            format!("the token for {host} says that it has expired"),
            LOGIN_MISSING,
        ),
        LoginRejected {
            status,
            was_sent,
            client,
        } => Message::new(
            match was_sent {
                true => format!("{host} refused the login ({status})"),
                false => format!("{host} wants a login ({status}), and your files hold none"),
            },
            format!(
                "{} will fail to install from it, outside the sandbox too.",
                client.title
            ),
        ),
        LoginUnproven { status, withheld } => Message::new(
            match withheld {
                Some(why) => {
                    format!("{host} answered {status}, and its login was not sent, since {why}")
                }
                None => format!("{host} answered {status}, which proves nothing about the login"),
            },
            "An install may still be refused.",
        ),
        RegistryUnreachable(silence) => Message::new(
            format!("{host} gave no usable answer: {}", of_silence(*silence)),
            "Installs from it will fail, outside the sandbox too.",
        ),
        TooManyRegistries(limit) => Message::new(
            format!("only the first {limit} registries were asked, and there are more"),
            "Nothing is known of their logins.",
        ),
        CurlMissing => Message::new(
            "no curl is on PATH, so no registry was asked",
            "Nothing is known of their logins.",
        ),

        SharedCache(variable) => Message::new(
            format!("version 0.3.0 pointed {variable} at one package cache for all projects"),
            "Code from one sandbox can be left there to run in another project, or outside any sandbox.",
        ),
        HookProgramMissing(program) => Message::new(
            format!("the hook runs {program}, which no longer exists"),
            HOOK_IS_DEAD,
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
        0 if !packages.has_address => "private packages have a place of their own".to_owned(),
        0 => format!("private packages come from {host}"),
        1 => format!("{} comes from {host}", scopes[0]),
        2..=MAX_NAMED => format!("{} come from {host}", enumerate(scopes)),
        count => format!("{count} scopes come from {host}"),
    }
}

fn without_mapping(packages: &Packages) -> String {
    let outcome = match packages.is_mirror {
        true => "will ask the public registry itself, past whatever the mirror filters or adds",
        false => packages.client.without_mapping,
    };
    format!("{} {outcome}.", packages.client.title)
}

fn why_refused(refusal: Refusal, displaced: &str) -> String {
    let why = match refusal {
        Refusal::Displaces(_) => {
            return format!("a redirect would cut the client off from {displaced}");
        }
        Refusal::NeedsLogin => {
            "the host needs a login that is not forwarded, and public installs would fail too. --fail-closed keeps it"
        }
        Refusal::Forwards => {
            "its login is missing, and GitLab sends a request with no login on to the public registry"
        }
        Refusal::BesidePublicIndex => {
            "the main index was left out, and the public one could then outbid it"
        }
        Refusal::TooLarge => {
            "the variables for so many registries would keep any program from starting"
        }
        Refusal::Flawed(Flaw::Query) => "its URL has a query, which may be a secret",
        Refusal::Flawed(Flaw::Fragment) => "its URL has a fragment, which may be a secret",
        Refusal::Flawed(Flaw::VariableInPath) => {
            "its URL has a variable after the host, which may hold a secret"
        }
        Refusal::Flawed(Flaw::HoldsSecret) => "it has one of your credentials in it",
        Refusal::Flawed(Flaw::TokenInPath) => "a part of its path looks like a token",
        Refusal::Flawed(Flaw::HostInPath) => {
            "an @ after the host suggests a password with a /, ? or # in it"
        }
        Refusal::Flawed(Flaw::UnsetVariable) => "a variable in its host has no value",
        Refusal::Flawed(Flaw::Malformed | Flaw::BadName) => {
            "it is not one plain URL under a plain name"
        }
    };
    why.to_owned()
}

fn login(name: &LoginName) -> String {
    match (&name.registry, name.is_commented_out) {
        (Some(registry), true) => format!("a token for {registry} that is commented out"),
        (None, true) => "a token that is commented out".to_owned(),
        (Some(registry), false) => format!("the credential for {registry}"),
        (None, false) => "a credential with no known host".to_owned(),
    }
}

fn without_login(loss: TokenLoss) -> String {
    let cause = match loss {
        TokenLoss::UserNameMissing => {
            return "The token arrives, but not the user name, which is never copied. A registry that checks the name will answer 401 or 403.".to_owned();
        }
        TokenLoss::NeedsEncoding => {
            " The forwarded token was left out, since this client needs it percent-encoded."
        }
        TokenLoss::HostChosenByProject => {
            " The token was left out, since only the project says where it would go."
        }
        TokenLoss::Divertible => {
            " The token was left out, since the project could send it elsewhere."
        }
        TokenLoss::None => "",
    };
    format!("{LOGIN_MISSING}{cause}")
}

fn without_settings(loss: &SettingsLoss) -> &'static str {
    match loss {
        SettingsLoss::NoProjection => "The client will go by its default, which may be less safe.",
        SettingsLoss::MayHoldSecret => {
            "That is not copied, since it may hold a secret. The client will go by its default."
        }
        SettingsLoss::NoClientReadsThem => {
            "That is not copied, since no client here reads that file."
        }
        SettingsLoss::UnusableInside => {
            "That is not copied, since it would not work inside. The client will go by its default."
        }
    }
}

fn without_host(blocking: &Blocking) -> &'static str {
    match blocking {
        Blocking::Asks => "The sandbox will ask first, and deny it where nobody can answer.",
        Blocking::Registry => "Every request to it will fail.",
        Blocking::Downloads => DOWNLOADS_FAIL,
        Blocking::PossibleDownloads => {
            "Downloads will fail if the registry redirects them there. --online shows the real host."
        }
    }
}

pub fn of_silence(silence: Silence) -> String {
    match silence {
        Silence::NoAddress => "its name has no address".to_owned(),
        Silence::NoConnection => "no connection".to_owned(),
        Silence::NoAnswer => "no answer".to_owned(),
        Silence::UnknownCertificate => "an unknown certificate".to_owned(),
        Silence::NoTls => "the TLS handshake failed".to_owned(),
        Silence::Proxy(None) => "no connection to the proxy".to_owned(),
        Silence::Proxy(Some(status)) => format!("the proxy answered {status}"),
        Silence::ServerError(status) => format!("a server's error ({status})"),
    }
}
