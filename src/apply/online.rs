//! `--online`: queries all registries in parallel, and decides from the HTTP statuses whether each
//! is reachable and accepts the user's login.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use crate::model::online::{
    Answer, Asker, Question, Registry, Reply, Sending, Silence, Topic, Verdict,
};
use crate::secret::gate::curl::Curl;

/// The time limit for all requests together.
const LIMIT: Duration = Duration::from_secs(10);

const TOO_MANY_REQUESTS: u16 = 429;

/// Queries the registries in parallel, and returns their replies in the same order. `progress` is
/// called with the number that have not answered yet.
pub fn ask_all(curl: &Curl<'_>, registries: Vec<Registry>, progress: &dyn Fn(usize)) -> Vec<Reply> {
    let deadline = Instant::now() + LIMIT;
    let count = registries.len();
    let (sender, receiver) = mpsc::channel();
    let mut replies = Vec::new();
    thread::scope(|scope| {
        for (place, mut registry) in registries.into_iter().enumerate() {
            let sender = sender.clone();
            curl.vet(&mut registry);
            scope.spawn(move || sender.send((place, ask(curl, registry, deadline))).is_ok());
        }
        drop(sender);
        progress(count);
        for reply in receiver {
            replies.push(reply);
            progress(count - replies.len());
        }
    });
    replies.sort_by_key(|(place, _)| *place);
    replies.into_iter().map(|(_, reply)| reply).collect()
}

fn ask(curl: &Curl<'_>, registry: Registry, deadline: Instant) -> Reply {
    let get = |question: &Question, asker: Asker| {
        let limit = deadline.saturating_duration_since(Instant::now());
        curl.get(&registry, &question.url, asker, limit)
    };
    let start = Instant::now();
    let first = get(&registry.questions[0], Asker::User);
    let time = start.elapsed();
    let answer = first.as_ref().ok();
    let address = answer.and_then(|answer| answer.address);
    let is_download = registry.questions[0].topic == Topic::Download;
    let redirect = answer.and_then(|answer| answer.redirect.clone());
    let download_host = redirect.filter(|host| is_download && *host != registry.host);
    let verdict = match (first, &registry.login) {
        (Err(silence), _) => Verdict::Unreachable(silence),
        (Ok(first), Sending::Withheld(_)) => Verdict::Unproven(first.status),
        (Ok(first), _) if first.status == TOO_MANY_REQUESTS => Verdict::Unproven(first.status),
        (Ok(first), Sending::Nothing) => without_login(&registry.questions, first, &get),
        (Ok(first), Sending::Login(_)) => with_login(&registry.questions, first, &get),
    };
    Reply {
        registry,
        verdict,
        time,
        address,
        download_host,
    }
}

type Get<'a> = dyn Fn(&Question, Asker) -> Result<Answer, Silence> + 'a;

/// Returns the verdict for a registry to which no login is sent: `Rejected` if it requires one.
/// `first` is the answer to `questions[0]`. Of the other requests, only those for the project's
/// dependencies are sent.
fn without_login(questions: &[Question], first: Answer, get: &Get<'_>) -> Verdict {
    let others = questions[1..].iter();
    let others = others.filter(|question| question.topic == Topic::Dependency);
    let others = others.filter_map(|question| Some(get(question, Asker::User).ok()?.status));
    let statuses = Vec::from_iter([first.status].into_iter().chain(others));
    let is_certain = matches!(questions[0].topic, Topic::Download | Topic::Service);
    let success = statuses.iter().find(|status| **status < 400);
    match (first.status, success) {
        (status, _) if is_certain && is_refusal(status) => Verdict::Rejected(status),
        (_, Some(&status)) => Verdict::Up(status),
        _ if statuses.contains(&401) => Verdict::Rejected(401),
        (403, _) => Verdict::Unproven(403),
        (status, _) => Verdict::Up(status),
    }
}

/// One request to a registry, with the HTTP status that it got with the user's login.
struct Exchange<'a> {
    question: &'a Question,
    status: u16,
    is_served: bool,
    /// The HTTP status of the same request without a login. That request is skipped if the login
    /// got a 401.
    anonymous_status: Option<u16>,
}

/// Returns the verdict for a registry to which a login is sent. The login is accepted as soon as it
/// gets something that an anonymous request is refused. Unless a known download is refused, it is
/// rejected only after every question has been tried.
fn with_login(questions: &[Question], first: Answer, get: &Get<'_>) -> Verdict {
    let unproven = Verdict::Unproven(first.status);
    let later = questions[1..].iter();
    let later = later.filter_map(|question| Some((question, get(question, Asker::User).ok()?)));
    let mut exchanges = Vec::new();
    for (question, answer) in [(&questions[0], first)].into_iter().chain(later) {
        let status = answer.status;
        let is_package = matches!(question.topic, Topic::Download | Topic::Dependency);
        let is_served = status < 300 || (is_package && answer.redirect.is_some());
        if question.topic == Topic::Download && is_refusal(status) {
            return Verdict::Rejected(status);
        }
        if status == TOO_MANY_REQUESTS {
            return unproven;
        }
        let stranger = (status != 401).then(|| get(question, Asker::Stranger).ok());
        let anonymous_status = stranger.flatten().map(|answer| answer.status);
        let turns_away =
            |other: u16| matches!(other, 401 | 403 | 404) || (status < 300 && other / 100 == 3);
        if is_served && anonymous_status.is_some_and(turns_away) {
            return Verdict::Accepted(status);
        }
        exchanges.push(Exchange {
            question,
            status,
            is_served,
            anonymous_status,
        });
    }
    refusal(&exchanges, get).map_or(unproven, Verdict::Rejected)
}

/// Returns the HTTP status that proves the login wrong, or `None` if the refusals could be caused
/// by the package names instead.
fn refusal(exchanges: &[Exchange<'_>], get: &Get<'_>) -> Option<u16> {
    let has = |fits: &dyn Fn(&Exchange<'_>) -> bool| exchanges.iter().any(fits);
    let is_needed =
        |own: &Exchange<'_>| matches!(own.question.topic, Topic::Download | Topic::Dependency);
    let installs_work = has(&|own| is_needed(own) && own.is_served)
        && !has(&|own| is_needed(own) && is_refusal(own.status));
    let got_past_login =
        has(&|own| !is_refusal(own.status) && own.anonymous_status.is_some_and(is_refusal));
    if installs_work || got_past_login {
        return None;
    }
    // Nexus and Verdaccio answer 403 to a valid login that may not read a package, whereas
    // pypiserver answers 403 to a wrong login. A deliberately wrong login tells the two cases
    // apart.
    let mut forbidden = exchanges.iter().filter(|own| own.status == 403);
    if let Some(own) = forbidden.find(|own| own.anonymous_status != Some(403)) {
        let wrong = get(own.question, Asker::WrongLogin).ok()?;
        return (wrong.status == 403).then_some(403);
    }
    if has(&|own| own.status == 401) {
        return Some(401);
    }
    // Any remaining 403 is sent with and without a login. PyTorch's index does that for packages
    // that it does not have.
    let forbids_all = exchanges.iter().all(|own| own.status == 403);
    (forbids_all && has(&|own| own.question.topic != Topic::Guess)).then_some(403)
}

fn is_refusal(status: u16) -> bool {
    matches!(status, 401 | 403)
}
