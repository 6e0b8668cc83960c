//! OAuth's client credentials: the request for a token, and the reading of its reply.

use std::{collections::BTreeMap, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value};
use url::{Url, form_urlencoded};

use crate::base::time::Time;

/// The longest token that is taken. It goes in a header, and common servers refuse a longer one.
pub const MAX_TOKEN_BYTES: usize = 16 * 1024;
/// How long a token is taken to last if its reply does not say.
const ASSUMED_LIFETIME: Duration = Duration::from_mins(5);
/// The longest that a token is kept, whatever its reply says.
const LONGEST_LIFETIME: Duration = Duration::from_hours(24);
/// A token is nearly spent when it has this long left, or half its life if that is shorter.
const SPARE_TIME: Duration = Duration::from_mins(1);

/// The part of a webhook's OAuth settings that may be shown.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OAuthClient {
    pub token_url: Url,
    pub client_id: String,
    pub scope: Option<String>,
    pub method: AuthMethod,
    pub param_names: Vec<String>,
    /// Changes whenever these settings or their secrets do, so that no earlier token is used.
    pub version: String,
}

/// How the client proves itself to the token server.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::EnumString,
    utoipa::ToSchema,
)]
#[serde(rename_all = "lowercase")]
#[strum(ascii_case_insensitive)]
pub enum AuthMethod {
    /// In an `Authorization` header.
    #[default]
    Basic,
    /// In the request's body.
    Post,
}

/// The part that is sealed.
#[derive(Debug, Clone, Deserialize)]
pub struct OAuthSecrets {
    pub client_secret: SecretString,
    /// More fields for the request, any of which may be a secret.
    pub params: BTreeMap<String, SecretString>,
}

/// An access token.
#[derive(Debug, Clone)]
pub struct Token {
    pub value: SecretString,
    pub usable_until: Time,
}

/// A request for a token.
pub struct TokenRequest {
    pub authorization: Option<SecretString>,
    pub form: SecretString,
}

impl OAuthClient {
    pub fn token_request(&self, secrets: &OAuthSecrets) -> TokenRequest {
        let secret = secrets.client_secret.expose_secret();
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.append_pair("grant_type", "client_credentials");
        form.extend_pairs(self.scope.iter().map(|scope| ("scope", scope)));
        for (name, value) in &secrets.params {
            form.append_pair(name, value.expose_secret());
        }

        let mut authorization = None;
        match self.method {
            AuthMethod::Basic => {
                // RFC 6749 has each part form-encoded before the two are joined.
                let encoded = |text: &str| -> String {
                    form_urlencoded::byte_serialize(text.as_bytes()).collect()
                };
                let login = format!("{}:{}", encoded(&self.client_id), encoded(secret));
                authorization = Some(format!("Basic {}", BASE64_STANDARD.encode(login)).into());
            }
            AuthMethod::Post => {
                form.append_pair("client_id", &self.client_id);
                form.append_pair("client_secret", secret);
            }
        }
        TokenRequest {
            authorization,
            form: form.finish().into(),
        }
    }
}

impl OAuthSecrets {
    /// The secrets in clear, for sealing and for comparing.
    pub(crate) fn exposed(&self) -> Value {
        let params: BTreeMap<_, _> = self
            .params
            .iter()
            .map(|(name, value)| (name, value.expose_secret()))
            .collect();
        serde_json::json!({"client_secret": self.client_secret.expose_secret(), "params": params})
    }
}

pub(super) fn expose_oauth<S: Serializer>(
    secrets: &Option<OAuthSecrets>,
    output: S,
) -> Result<S::Ok, S::Error> {
    secrets
        .as_ref()
        .map(OAuthSecrets::exposed)
        .serialize(output)
}

impl Token {
    /// Reads the body of a 2xx reply to a request that was made at `asked_at`. If it has no bearer
    /// token, this gives what it says of the cause, which holds no token.
    pub fn read(body: &str, asked_at: Time) -> Result<Self, String> {
        // Some servers answer with a form, in place of JSON.
        let fields: Map<String, Value> = serde_json::from_str(body).unwrap_or_else(|_| {
            let pairs = form_urlencoded::parse(body.trim().as_bytes()).into_owned();
            pairs.map(|(name, value)| (name, value.into())).collect()
        });
        let text = |name: &str| fields.get(name).and_then(Value::as_str);

        let is_sendable = |token: &&str| {
            (1..=MAX_TOKEN_BYTES).contains(&token.len())
                && token.bytes().all(|byte| byte.is_ascii_graphic())
        };
        let Some(value) = text("access_token").filter(is_sendable) else {
            let said = [text("error"), text("error_description")]
                .into_iter()
                .flatten();
            return Err(said.collect::<Vec<_>>().join(": "));
        };
        // Some servers leave the type out, or give one such as `BearerToken`.
        if let Some(kind) = text("token_type")
            && !kind.to_ascii_lowercase().starts_with("bearer")
        {
            return Err(format!("token_type is {kind}"));
        }

        let lifetime = fields.get("expires_in").and_then(seconds);
        let lifetime = lifetime.unwrap_or(ASSUMED_LIFETIME).min(LONGEST_LIFETIME);
        Ok(Self {
            value: value.into(),
            usable_until: asked_at + (lifetime - SPARE_TIME.min(lifetime / 2)),
        })
    }

    pub fn is(&self, other: &Self) -> bool {
        self.value.expose_secret() == other.value.expose_secret()
    }
}

/// Reads a positive number of seconds, which some servers give as a string.
fn seconds(value: &Value) -> Option<Duration> {
    let number = value
        .as_f64()
        .or_else(|| value.as_str()?.trim().parse().ok())?;
    Duration::try_from_secs_f64(number)
        .ok()
        .filter(|it| !it.is_zero())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn usable_seconds(body: &str) -> Result<i64, String> {
        Token::read(body, Time::from_millis(0)).map(|token| token.usable_until.seconds())
    }

    #[test]
    fn each_providers_way_of_giving_a_lifetime_is_read() {
        for (body, expected) in [
            (
                r#"{"access_token": "t", "token_type": "Bearer", "expires_in": 3600}"#,
                3540,
            ),
            (
                r#"{"access_token": "t", "token_type": "bearer", "expires_in": "3599"}"#,
                3539,
            ),
            (
                r#"{"access_token": "t", "token_type": "BearerToken", "expires_in": 10}"#,
                5,
            ),
            (r#"{"access_token": "t", "expires_in": 1e12}"#, 86_340),
            (r#"{"access_token": "t", "expires_in": -1}"#, 240),
            (r#"{"access_token": "t"}"#, 240),
            ("access_token=t&token_type=bearer&expires_in=120\n", 60),
        ] {
            assert_eq!(usable_seconds(body), Ok(expected), "{body}");
        }
    }

    #[test]
    fn a_reply_with_no_bearer_token_gives_its_cause_and_nothing_else() {
        for (body, cause) in [
            (
                r#"{"error": "invalid_scope", "error_description": "No."}"#,
                "invalid_scope: No.",
            ),
            (
                r#"{"access_token": "secret", "token_type": "mac"}"#,
                "token_type is mac",
            ),
            (r#"{"access_token": "two\nlines"}"#, ""),
            (r#"{"accessToken": "secret"}"#, ""),
        ] {
            assert_eq!(usable_seconds(body), Err(cause.to_owned()), "{body}");
        }
    }
}
