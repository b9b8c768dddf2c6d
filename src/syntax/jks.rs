//! Extracts the trusted certificates from a Java key store in JKS format, which stores them
//! unencrypted.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

const START: &[u8] = b"\xFE\xED\xFE\xED\0\0\0\x02";
const PRIVATE_KEY: usize = 1;
const TRUSTED_CERTIFICATE: usize = 2;

struct Bytes<'a>(&'a [u8]);

impl<'a> Bytes<'a> {
    fn number(&mut self, width: usize) -> Option<usize> {
        Some(
            self.0
                .split_off(..width)?
                .iter()
                .fold(0, |number, &byte| number << 8 | usize::from(byte)),
        )
    }

    /// Reads a field that is prefixed with its length in `width` bytes.
    fn field(&mut self, width: usize) -> Option<&'a [u8]> {
        let length = self.number(width)?;
        self.0.split_off(..length)
    }

    fn certificate(&mut self) -> Option<&'a [u8]> {
        let _type = self.field(2)?;
        self.field(4)
    }
}

/// Converts a JKS store's trusted certificates to a PEM bundle. Returns `None` for any other
/// format.
pub fn to_pem(store: &[u8]) -> Option<String> {
    let mut bytes = Bytes(store.strip_prefix(START)?);
    let mut bundle = String::new();
    for _ in 0..bytes.number(4)? {
        let kind = bytes.number(4)?;
        let (_alias, _time) = (bytes.field(2)?, bytes.number(8)?);
        match kind {
            TRUSTED_CERTIFICATE => {
                bundle += "-----BEGIN CERTIFICATE-----\n";
                for line in bytes.certificate()?.chunks(48) {
                    bundle += &(STANDARD.encode(line) + "\n");
                }
                bundle += "-----END CERTIFICATE-----\n";
            }
            PRIVATE_KEY => {
                bytes.field(4)?;
                for _ in 0..bytes.number(4)? {
                    bytes.certificate()?;
                }
            }
            _ => return None,
        }
    }
    Some(bundle)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_private_key_stays_out_and_a_short_file_is_refused() {
        let entry = |kind: u8| [&[0, 0, 0, kind, 0, 1, b'a'][..], &[0; 8]].concat();
        let store = [
            START,
            &[0, 0, 0, 2],
            &entry(1),
            b"\0\0\0\x03KEY\0\0\0\0",
            &entry(2),
            b"\0\x05X.509\0\0\0\x03abc",
        ]
        .concat();
        assert_eq!(
            to_pem(&store).unwrap(),
            "-----BEGIN CERTIFICATE-----\nYWJj\n-----END CERTIFICATE-----\n"
        );
        assert_eq!(to_pem(&store[..store.len() - 1]), None);
    }
}
