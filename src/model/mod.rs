//! What the sources hold, once they are parsed and scrubbed.

mod client;
mod credential;
mod format;
mod mapping;
mod proxy_support;
mod setting;
mod source;

pub use client::{
    Cache, Client, Ecosystem, NetrcRule, OwnProxy, ProjectFiles, ProjectFolder, Usage,
};
pub use credential::{Credential, Held, Importance, Owner, Scheme, USERINFO, UserName};
pub use format::{Format, Unopened};
pub use mapping::{FailClosed, Mapping, Reach, Role, Target};
pub use proxy_support::{ProxySupport, Spelling};
pub use setting::{Kind, Setting};
pub use source::{Control, Entry, Origin, Place, Source};
