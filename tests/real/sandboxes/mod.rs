//! The models against the real sandboxes.
