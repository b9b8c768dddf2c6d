//! `--online`: asks every registry at once, and draws a verdict from each one's answers.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use crate::model::online::{Answer, Registry, Reply, Sending, Verdict};
use crate::secret::gate::curl::Curl;

/// For all the questions together.
const LIMIT: Duration = Duration::from_secs(10);

/// `progress` is told how many registries have not answered yet.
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
    let has_login = matches!(registry.login, Sending::Login(_));
    let get = |url: &str, logs_in: bool| {
        curl.get(
            &registry,
            url,
            logs_in && has_login,
            deadline.saturating_duration_since(Instant::now()),
        )
    };
    // A good answer proves the login only if a stranger does not get it too.
    let judge = |url: &str, answer: &Answer, is_download: bool| {
        let status = answer.status;
        let is_served = status < 300 || (is_download && answer.redirect.is_some());
        let refuses_strangers = || {
            get(url, false).is_ok_and(|other| {
                matches!(other.status, 401 | 403 | 404) || (status < 300 && other.status / 100 == 3)
            })
        };
        match &registry.login {
            Sending::Withheld(_) => Verdict::Unproven(status),
            _ if is_refusal(status) => Verdict::Rejected(status),
            Sending::Nothing if status != 429 => Verdict::Up(status),
            Sending::Login(_) if is_served && refuses_strangers() => Verdict::Accepted(status),
            _ => Verdict::Unproven(status),
        }
    };

    let start = Instant::now();
    let first = get(&registry.tests[0], true);
    let time = start.elapsed();
    let first = match first {
        Ok(answer) => answer,
        Err(silence) => {
            return Reply {
                registry,
                verdict: Verdict::Unreachable(silence),
                time,
                address: None,
                download_host: None,
            };
        }
    };
    let mut verdict = judge(&registry.tests[0], &first, false);

    // A real package says more than any other request.
    let mut download_host = None;
    if let Some(url) = registry.download.as_deref().filter(|_| first.status != 429)
        && let Ok(answer) = get(url, true)
    {
        if let found @ (Verdict::Accepted(_) | Verdict::Rejected(_)) = judge(url, &answer, true) {
            verdict = found;
        }
        download_host = answer.redirect.filter(|host| *host != registry.host);
    }

    // A registry that let the login past its door may still refuse pages that it does not have.
    let is_past_the_door =
        || get(&registry.tests[0], false).is_ok_and(|other| is_refusal(other.status));
    for url in &registry.tests[1..] {
        if !has_login || !matches!(verdict, Verdict::Unproven(status) if status != 429) {
            break;
        }
        match get(url, true).map(|answer| judge(url, &answer, false)) {
            Ok(found @ Verdict::Accepted(_)) => verdict = found,
            Ok(found @ Verdict::Rejected(401)) if !is_past_the_door() => verdict = found,
            _ => {}
        }
    }
    Reply {
        registry,
        verdict,
        time,
        address: first.address,
        download_host,
    }
}

fn is_refusal(status: u16) -> bool {
    matches!(status, 401 | 403)
}
