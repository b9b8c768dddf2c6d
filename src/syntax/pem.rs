//! Extracts the certificates from a PEM bundle, leaving out keys and comments.

use super::text::lines;

const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
const END: &str = "-----END CERTIFICATE-----";

/// Returns the bundle's certificate blocks, each ending in a newline. A block that contains
/// anything but base64 is dropped.
pub fn certificates(bundle: &str) -> String {
    let mut kept = String::with_capacity(bundle.len());
    // The length of `kept` without the block that is still open.
    let mut closed = 0;
    for (_, line) in lines(bundle) {
        let (line, open) = (line.trim(), &kept[closed..]);
        if line == BEGIN {
            kept.truncate(closed);
            kept.extend([BEGIN, "\n"]);
        } else if line == END && open.len() > BEGIN.len() + 1 {
            kept.extend([END, "\n"]);
            closed = kept.len();
        } else if open.is_empty() || !is_base64(line) {
            kept.truncate(closed);
        } else if !line.is_empty() {
            kept.extend([line, "\n"]);
        }
    }
    kept.truncate(closed);
    kept
}

/// Whether the line has only Base64 characters.
fn is_base64(line: &str) -> bool {
    // Unlike `all`, a fold has no early exit, so the compiler can test many bytes at once.
    line.bytes().fold(true, |so_far, byte| {
        so_far & (byte.is_ascii_alphanumeric() | matches!(byte, b'+' | b'/' | b'='))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_inside_an_unclosed_block_stays_out() {
        let bundle = format!(
            "{BEGIN}\nAAAA\n-----BEGIN PRIVATE KEY-----\nKEY\n{END}\nnote\n{BEGIN}\r\nBBBB\r\n{END}"
        );
        assert_eq!(certificates(&bundle), format!("{BEGIN}\nBBBB\n{END}\n"));
    }
}
