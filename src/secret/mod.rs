//! The types that keep secrets from the outputs: what holds one, and what was checked to hold none.

mod guard;
mod host;
mod label;
mod randomness;
pub mod template;
pub mod token_shape;
mod url;

pub use guard::{Guard, Secrets};
pub use host::Host;
pub use label::Label;
pub use url::{CleanUrl, Flaw, Scrubbed, UserInfo, scrub};

/// A value that must not be shown. It has no `Display`, `Debug` or `Serialize`.
#[derive(Clone, PartialEq)]
pub struct Secret(String);

impl Secret {
    pub fn new(value: impl Into<String>) -> Self {
        Self(value.into())
    }

    /// For handing a login to a launcher. `clippy.toml` bans the call anywhere else.
    pub fn reveal(&self) -> &str {
        &self.0
    }
}
