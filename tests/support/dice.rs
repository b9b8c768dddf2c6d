//! Seeded random choices for generated test cases.

use std::collections::BTreeSet;

/// A SplitMix64 random number generator, so that a seed gives the same case on every machine.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        (mixed ^ (mixed >> 31)) as usize % limit
    }

    pub fn one_in(&mut self, cases: usize) -> bool {
        self.below(cases) == 0
    }

    pub fn one_of(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.below(choices.len())]
    }

    /// Picks up to `most` distinct entries from `lists`.
    pub fn some_of(&mut self, lists: &[&[&'static str]], most: usize) -> BTreeSet<&'static str> {
        (0..self.below(most + 1))
            .map(|_| self.one_of(&lists.concat()))
            .collect()
    }
}
