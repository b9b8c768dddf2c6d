//! The only place where the program prints.

use std::io::{self, Write};

use crate::secret::ensure_no_token;
use crate::text::printable;

/// Prints an error or a remark on stderr.
pub(super) fn complain(message: &str) {
    let line = |text: &str| format!("registry-preflight: {}\n", printable(text));
    if let Err(error) = emit(false, &line(message)) {
        let _ = emit(false, &line(&error.to_string()));
    }
}

/// Prints text, unless it contains one of the user's tokens. All output goes through here.
pub(super) fn emit(to_stdout: bool, text: &str) -> io::Result<()> {
    ensure_no_token(text)?;
    if to_stdout {
        io::stdout().write_all(text.as_bytes())?;
        io::stdout().flush()
    } else {
        io::stderr().write_all(text.as_bytes())
    }
}
