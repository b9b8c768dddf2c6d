//! Matches paths, hosts and environment variable names against profile rules. Each kind of rule is
//! indexed, so that a lookup takes about the same time however large the profile is.

pub mod domains;
pub mod names;
pub mod paths;

/// The most rules kept for the same path, host or name. One is enough to decide, and more only
/// lengthen the advice.
const MOST_ALIKE: usize = 8;

fn push_capped(bucket: &mut Vec<usize>, index: usize) {
    if bucket.len() < MOST_ALIKE {
        bucket.push(index);
    }
}

/// Returns the rules at these indices, without duplicates and in profile order.
fn in_order<T>(rules: &[T], mut numbers: Vec<usize>) -> Vec<&T> {
    numbers.sort_unstable();
    numbers.dedup();
    numbers.into_iter().map(|number| &rules[number]).collect()
}
