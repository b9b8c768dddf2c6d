//! Constants and helpers for logins that several clients share.

use crate::projection::{Part, Token};
use crate::text::quote::quote_posix;

/// The user name sent with a token if `--token` gives none. The user's real name is never copied.
pub const TOKEN_USER: &str = "token";

/// A deliberately invalid token that replaces a missing login, so that the registry answers 401
/// instead of forwarding an anonymous request to the public registry.
pub const REFUSED_TOKEN: &str = "login-is-hidden";

/// Whether the name of a key or variable suggests that it holds a secret.
pub fn is_named_like_a_secret(name: &str) -> bool {
    const ENDINGS: [&str; 6] = ["token", "secret", "password", "passphrase", "key", "_pat"];
    let name = name.to_ascii_lowercase();
    ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// Returns a token's user name, quoted as one argument for a POSIX shell script.
pub fn user_in_script(token: &Token) -> String {
    match token.user_or(TOKEN_USER) {
        Part::Text(name) => quote_posix(&name),
        other => format!("\"${}\"", other.variable().unwrap_or_default()),
    }
}
