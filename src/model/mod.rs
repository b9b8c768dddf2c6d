//! What the sources hold, once they are parsed and scrubbed.

mod client;
mod credential;
mod format;
mod mapping;
mod setting;
mod source;
mod travel;

pub use client::{
    Cache, Client, Ecosystem, NetrcRule, OwnProxy, ProjectFiles, ProjectFolder, Usage,
};
pub use credential::{Credential, Held, Owner, Scheme, Standing, USERINFO, UserName};
pub use format::{Format, Spared};
pub use mapping::{FailClosed, Mapping, Reach, Role, Target};
pub use setting::{Kind, Setting};
pub use source::{Control, Entry, Origin, Place, Source};
pub use travel::{Spelling, Travel};
