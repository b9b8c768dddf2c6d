//! What each client reads, and what its projection holds.
