//! How rules match paths, hosts and variables. Each kind is indexed, so that a question costs
//! about the same whatever the size of the profile.

pub mod domains;
pub mod names;
pub mod paths;

/// How many rules for one and the same thing are kept. One decides, and the others only lengthen the advice.
const MOST_ALIKE: usize = 8;

fn push_capped(bucket: &mut Vec<usize>, index: usize) {
    if bucket.len() < MOST_ALIKE {
        bucket.push(index);
    }
}

/// The rules with these numbers, each once and in the profile's order.
fn in_order<T>(rules: &[T], mut numbers: Vec<usize>) -> Vec<&T> {
    numbers.sort_unstable();
    numbers.dedup();
    numbers.into_iter().map(|number| &rules[number]).collect()
}
