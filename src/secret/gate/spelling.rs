//! Encodes each part of a login (user name, password or header) as its client would send it.
//!
//! Guarantee: the resulting bytes are secret, and only code inside the gate can ask for them.

use std::os::unix::ffi::OsStrExt;

use super::token_command::Tokens;
use crate::machine::Environment;
use crate::machine::raw::RawVariables;
use crate::model::{LoginPart, LoginValue, Scheme, Supply, UserName};
use crate::text::encoding::{base64_bytes, base64_encode};

const DUMMY: &str = "added-by-the-proxy";

pub(super) fn part_of(
    value: &LoginValue,
    part: LoginPart,
    env: &Environment,
    tokens: &Tokens,
) -> Vec<u8> {
    let secret = match &value.supply {
        Supply::Source(secret) => secret.0.as_bytes(),
        Supply::Variable(name) => env.bytes(name).unwrap_or_default().as_bytes(),
        Supply::Command(words) => tokens
            .get(words)
            .map_or(&[][..], |token| token.0.as_bytes()),
    };
    let (user, password) = user_and_password(value, secret);
    let pair = base64_encode([&user[..], b":", &password].concat()).into_bytes();
    match part {
        LoginPart::Dummy => DUMMY.into(),
        LoginPart::User => user,
        LoginPart::Password => password,
        LoginPart::AfterScheme if value.is_basic() => pair,
        LoginPart::Header if value.is_basic() => [b"Basic ", &pair[..]].concat(),
        LoginPart::Header if value.scheme == Scheme::Bearer => [b"Bearer ", secret].concat(),
        LoginPart::Header | LoginPart::AfterScheme | LoginPart::Raw => secret.to_vec(),
    }
}

fn user_and_password(value: &LoginValue, secret: &[u8]) -> (Vec<u8>, Vec<u8>) {
    let user = match &value.user {
        UserName::None => "",
        UserName::Fixed(name) => name,
        UserName::Own(name) => &name.0,
    };
    match value.scheme {
        Scheme::EncodedPassword => (user.into(), base64_bytes(secret).unwrap_or(secret.to_vec())),
        Scheme::Pair => {
            // A token used alone as the user name may happen to be valid base64, but will not
            // decode to a printable `user:password`.
            let is_pair = |pair: &Vec<u8>| {
                let name = pair.split(|&byte| byte == b':').next().unwrap_or_default();
                name.len() < pair.len() && !pair.iter().any(u8::is_ascii_control)
            };
            let pair = base64_bytes(secret)
                .filter(is_pair)
                .unwrap_or(secret.to_vec());
            let mut halves = pair.splitn(2, |&byte| byte == b':').map(<[u8]>::to_vec);
            (
                halves.next().unwrap_or_default(),
                halves.next().unwrap_or_default(),
            )
        }
        _ => (user.into(), secret.to_vec()),
    }
}
