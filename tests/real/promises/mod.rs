//! Tests two promises with every client: no dependency confusion, and no token written into the project.

mod clients;
mod leaks;
mod packages;
mod readme;
mod strangers;
mod world;

use std::sync::Mutex;

use clients::{Client, GROUPS};

/// Runs a trial for each group of clients, two at a time, and fails with all the faults that they return.
/// `CLIENT=NAME` tries one client alone.
fn for_every_group(trial: fn(&[&'static Client]) -> Vec<String>) {
    let only = std::env::var("CLIENT").ok();
    let is_wanted = |client: &&Client| only.as_ref().is_none_or(|name| name == client.name);
    let groups = GROUPS.map(|group| Vec::from_iter(group.iter().filter(is_wanted)));
    let pending = Vec::from_iter(groups.into_iter().filter(|group| !group.is_empty()));
    assert!(!pending.is_empty(), "CLIENT names no client");
    let (pending, faults) = (Mutex::new(pending), Mutex::new(Vec::new()));
    let next = || pending.lock().unwrap().pop();
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                while let Some(group) = next() {
                    let found = trial(&group);
                    faults.lock().unwrap().extend(found);
                }
            });
        }
    });
    let faults = faults.into_inner().unwrap();
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}
