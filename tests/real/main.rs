//! Real clients in real sandboxes. Start with `tests/real/run`.
