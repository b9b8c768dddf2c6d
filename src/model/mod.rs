//! The data model shared by scans, plans and checks: clients, and the parsed, scrubbed contents of
//! their sources.

mod cache;
mod client;
mod credential;
mod download;
mod ecosystem;
mod entry;
mod format;
mod login;
mod mapping;
pub mod online;
mod part;
mod proxy_support;
mod proxy_use;
mod setting;
mod source;

pub use cache::{Cache, Quirk};
pub use client::{Client, NetrcRule, ProjectFiles, ProjectFolder, Usage};
pub use credential::{COMMENTED, Credential, Held, Importance, Owner, Scheme, USERINFO, UserName};
pub use download::{DownloadHost, Storage};
pub use ecosystem::Ecosystem;
pub use entry::Entry;
pub use format::{Format, Unopened};
pub use login::{Destination, LoginPart, LoginValue, LoginVariable, Supply};
pub use mapping::{FailClosed, Mapping, Reach, Role, Target};
pub use part::{Part, part_variable};
pub use proxy_support::{ProxySupport, Spelling};
pub use proxy_use::{ForLoopback, ProxyUse};
pub use setting::{Kind, OwnProxy, Setting};
pub use source::{Control, Origin, Place, Source, SourceList};
