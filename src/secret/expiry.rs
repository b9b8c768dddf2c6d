//! The end that a token states of itself.

use super::Secret;
use crate::text::encoding::base64_decode;

impl Secret {
    /// In seconds since 1970. None for a token that does not say, or that never ends.
    pub fn stated_end(&self) -> Option<u64> {
        let end = if self.0.starts_with("eyJ") {
            // A JWT has it in its claims, and an encrypted one, such as CodeArtifact's, in its header.
            self.0.split('.').take(2).find_map(|part| {
                let text = base64_decode(&part.replace('-', "+").replace('_', "/"))?;
                let end = serde_json::from_str::<serde_json::Value>(&text).ok()?["exp"].as_f64()?;
                Some(end as u64)
            })?
        } else if self.0.starts_with("cmVmdGtu") {
            // Artifactory's short token is `reftkn:01:END:RANDOM` in base64.
            base64_decode(&self.0)?.split(':').nth(2)?.parse().ok()?
        } else {
            return None;
        };
        (end > 0).then_some(end)
    }
}
