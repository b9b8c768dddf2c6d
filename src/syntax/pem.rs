//! Extracts the certificates from a PEM bundle, leaving out keys and comments.

use super::text::lines;

const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
const END: &str = "-----END CERTIFICATE-----";

/// Returns the bundle's certificate blocks, each ending in a newline. A block that contains
/// anything but base64 is dropped.
pub fn certificates(bundle: &str) -> String {
    let mut kept = String::new();
    let mut open: Option<String> = None;
    for (_, line) in lines(bundle) {
        let line = line.trim();
        let is_base64 = line
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
        match open.take() {
            _ if line == BEGIN => open = Some(String::new()),
            Some(body) if line == END && !body.is_empty() => {
                kept.extend([BEGIN, "\n", &body, END, "\n"])
            }
            Some(body) if line.is_empty() => open = Some(body),
            Some(body) if is_base64 => open = Some(body + line + "\n"),
            _ => {}
        }
    }
    kept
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
