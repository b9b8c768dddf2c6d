//! Reads the expiry time that is embedded in some tokens.
//!
//! Guarantee: only the timestamp leaves this module, and no other part of the token.

use super::Secret;
use crate::text::encoding::base64_decode;

impl Secret {
    /// The token's expiry time in Unix seconds, or `None` if the token states none or never
    /// expires.
    pub fn stated_end(&self) -> Option<u64> {
        let end = if self.0.starts_with("eyJ") {
            // A JWT has `exp` in its claims. An encrypted JWT, such as CodeArtifact's, has it in
            // the header.
            self.0.split('.').take(2).find_map(|part| {
                let text = base64_decode(&part.replace('-', "+").replace('_', "/"))?;
                let end = serde_json::from_str::<serde_json::Value>(&text).ok()?["exp"].as_f64()?;
                Some(end as u64)
            })?
        } else if self.0.starts_with("cmVmdGtu") {
            // An Artifactory reference token is `reftkn:01:EXPIRY:RANDOM` in base64.
            base64_decode(&self.0)?.split(':').nth(2)?.parse().ok()?
        } else {
            return None;
        };
        (end > 0).then_some(end)
    }
}
