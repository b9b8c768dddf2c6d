//! The types that keep secrets from the outputs: what holds one, and what provably does not.

pub mod encoding;
mod guard;
mod host;
mod randomness;
pub mod template;
pub mod token_shape;
mod url;

pub use guard::Guard;
pub use host::Host;
pub use url::{CleanUrl, Flaw, Login, Scrubbed, scrub};

/// A value that must not be shown. It has no `Display`, `Debug` or `Serialize`, and only the `Guard` can look inside.
#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    pub fn new(value: impl Into<String>) -> Self {
        Self(value.into())
    }
}
