//! What several clients share about logins.

use crate::projection::{Part, Token};
use crate::text::quote::quote_posix;

/// Sent with a token where `--token` gives no name: the user's own is never copied.
pub const TOKEN_USER: &str = "token";

/// Sent in the place of a missing login to a registry that would forward an anonymous request to the
/// public one. The registry then answers 401.
pub const REFUSED_TOKEN: &str = "login-is-hidden";

/// Whether a key or a variable is named as secrets are.
pub fn is_named_like_a_secret(name: &str) -> bool {
    const ENDINGS: [&str; 6] = ["token", "secret", "password", "passphrase", "key", "_pat"];
    let name = name.to_ascii_lowercase();
    ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// The name that goes with a token, as one word of a POSIX shell script.
pub fn user_in_script(token: &Token) -> String {
    match token.user_or(TOKEN_USER) {
        Part::Text(name) => quote_posix(&name),
        other => format!("\"${}\"", other.variable().unwrap_or_default()),
    }
}
