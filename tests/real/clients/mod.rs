//! Each client fetches a private package in bubblewrap.

mod npm;
