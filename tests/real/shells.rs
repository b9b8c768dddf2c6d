//! The exports in each real shell.
