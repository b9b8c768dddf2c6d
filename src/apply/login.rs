//! The one place where a secret leaves the tool: into the environment of the launcher.

#![expect(clippy::disallowed_methods, reason = "this module hands secrets over")]

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use crate::machine::Environment;
use crate::model::{Scheme, UserName};
use crate::projection::Form;
use crate::projection::logins::{Content, LoginVariable, Recipe, Supply};
use crate::secret::Secret;
use crate::text::encoding::{base64_decode, base64_encode};

const DUMMY: &str = "added-by-the-proxy";
/// A shorter password could be the value of some other variable by chance.
const MIN_TO_MATCH: usize = 16;

/// What each token command printed.
pub type Outputs = Vec<(Vec<String>, Secret)>;

pub struct Handover<'a> {
    pub env: &'a Environment,
    pub outputs: &'a Outputs,
}

impl Handover<'_> {
    pub fn value(&self, delivery: &LoginVariable) -> OsString {
        let recipe = &delivery.recipe;
        let secret = self.secret(recipe);
        let is_basic = recipe.form() == Form::Basic;
        let (user, password) = name_and_password(recipe, &secret);
        let pair = base64_encode([&user[..], b":", &password].concat()).into_bytes();
        OsString::from_vec(match delivery.content {
            Content::Dummy => DUMMY.into(),
            Content::User => user,
            Content::Password => password,
            Content::AfterScheme if is_basic => pair,
            Content::Header if is_basic => [b"Basic ", &pair[..]].concat(),
            Content::Header if recipe.scheme == Scheme::Bearer => {
                [b"Bearer ", &secret[..]].concat()
            }
            Content::Header | Content::AfterScheme | Content::Raw => secret,
        })
    }

    /// The variables in which the user keeps a copy of this login's secret.
    pub fn copies(&self, delivery: &LoginVariable) -> Vec<String> {
        let (_, password) = name_and_password(&delivery.recipe, &self.secret(&delivery.recipe));
        if password.len() < MIN_TO_MATCH {
            return Vec::new();
        }
        let names = self.env.iter().map(|(name, _)| name);
        let copies =
            names.filter(|name| self.env.bytes(name) == Some(OsStr::from_bytes(&password)));
        copies.map(str::to_owned).collect()
    }

    fn secret(&self, recipe: &Recipe) -> Vec<u8> {
        match &recipe.supply {
            Supply::Source(secret) => secret.reveal().into(),
            Supply::Variable(name) => self.env.bytes(name).unwrap_or_default().as_bytes().to_vec(),
            Supply::Command(words) => {
                let output = self.outputs.iter().find(|(command, _)| command == words);
                output
                    .map(|(_, secret)| secret.reveal().into())
                    .unwrap_or_default()
            }
        }
    }
}

fn name_and_password(recipe: &Recipe, secret: &[u8]) -> (Vec<u8>, Vec<u8>) {
    let user = match &recipe.user {
        UserName::None => "",
        UserName::Fixed(name) => name,
        UserName::Own(name) => name.reveal(),
    };
    let text = String::from_utf8_lossy(secret);
    match recipe.scheme {
        Scheme::EncodedPassword => (
            user.into(),
            base64_decode(&text).map_or(secret.to_vec(), Vec::from),
        ),
        Scheme::Pair => {
            // A token that stands alone as the name may happen to be base64, but not of a pair.
            let pair = base64_decode(&text)
                .filter(|pair| pair.contains(':'))
                .unwrap_or(text.into_owned());
            let (user, password) = pair.split_once(':').unwrap_or((&pair, ""));
            (user.into(), password.into())
        }
        _ => (user.into(), secret.to_vec()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::secret::Host;

    fn header(scheme: Scheme, user: &str, secret: &str) -> OsString {
        let delivery = LoginVariable {
            variable: String::new(),
            content: Content::Header,
            recipe: Recipe {
                supply: Supply::Source(Secret::new(secret)),
                scheme,
                user: UserName::of(user),
            },
            host: Host::parse("h.test").unwrap(),
            is_for_proxy: true,
        };
        Handover {
            env: &Environment::default(),
            outputs: &Vec::new(),
        }
        .value(&delivery)
    }

    #[test]
    fn each_scheme_gives_the_header_that_its_client_sends() {
        assert_eq!(header(Scheme::Bearer, "", "t"), "Bearer t");
        assert_eq!(header(Scheme::Verbatim, "", "Token t"), "Token t");
        assert_eq!(header(Scheme::Pair, "", "t"), "Basic dDo=");
        for (scheme, user, secret) in [
            (Scheme::Password, "ada", "pw"),
            (Scheme::EncodedPassword, "ada", "cHc="),
            (Scheme::Pair, "", "ada:pw"),
            (Scheme::Pair, "", "YWRhOnB3"),
        ] {
            assert_eq!(header(scheme, user, secret), "Basic YWRhOnB3", "{scheme:?}");
        }
    }
}
