//! The arguments by which a webhook proves who sends, or knows who receives: OAuth, a client
//! certificate and a trusted authority.

use std::collections::BTreeMap;

use secrecy::{ExposeSecret, SecretString};
use serde_json::{Map, Value, json};

use crate::{
    base::{
        ids::unique,
        refusal::{Reason, Refusal},
        text::{Quoted, quoted_name},
    },
    operations::{
        argument_types::Change,
        arguments::{Argument, Arguments, BadArgument, Request},
        schemas::Schemas,
    },
    reasons, request,
    rules::webhook::{
        WebhookSettings,
        certificates::Certificates,
        credentials::Credentials,
        oauth::{AuthMethod, OAuthClient, OAuthSecrets},
    },
    services::Services,
};

/// Of the client's id and secret, the scope and the extra fields together.
const MAX_OAUTH_BYTES: usize = 4096;
const OWN_FORM_FIELDS: [&str; 4] = ["grant_type", "scope", "client_id", "client_secret"];

reasons! {
    enum BadProof {
        Method: Invalid => "deve ser basic ou post", "must be basic or post";
        OwnField { name: Quoted }: Invalid =>
            "{name} já é enviado, e não pode ser um parâmetro",
            "{name} is sent already, and cannot be a parameter";
        TooLarge: Invalid =>
            "seus textos somam mais de {MAX_OAUTH_BYTES} bytes",
            "its texts take more than {MAX_OAUTH_BYTES} bytes in all";
        TwoAuthorizations: Invalid =>
            "o token vai no cabeçalho Authorization, então o webhook não pode ter o seu próprio",
            "the token goes in the Authorization header, so the webhook cannot have its own";
        NeedsHttps: Invalid =>
            "só vale para uma URL https", "is only for an https URL";
        LeftBehind: Invalid =>
            "a URL passa a ter outro servidor, porta ou esquema; informe-o de novo ou remova-o",
            "the URL moves to another host, port or scheme, so give it again or remove it";
    }
}

request! {
    /// The arguments on OAuth and TLS, which creating and updating a webhook share.
    pub struct ProofChanges {
        /// Client credentials, whose token is sent as a bearer. Null removes them.
        oauth: Change<GivenOAuth>,
        /// For mutual TLS. Null removes it.
        client_certificate: Change<GivenCertificate>,
        /// One or more certificates in PEM, which replace the public authorities. Null removes it.
        trusted_authority: Change<String>,
    }
}

request! {
    pub struct GivenOAuth {
        token_url: String,
        client_id: String,
        /// It is never shown again.
        client_secret: SecretString,
        scope: Option<String>,
        /// More fields for the request, such as `audience`. Values are never shown again.
        params: Option<Map<String, Value>>,
        /// `basic`, which is the default, or `post`.
        method: Option<String>,
    }
}

request! {
    pub struct GivenCertificate {
        /// In PEM, and followed by its chain.
        certificate: String,
        /// In PEM, with no passphrase. It is never shown again.
        private_key: SecretString,
    }
}

/// Implements `Argument` for requests that are given as an object inside another request.
macro_rules! object_arguments {
    ($($kind:ty),*) => {$(
        impl Argument for $kind {
            const IS_TEXT: bool = false;

            fn read(value: Value) -> Result<Self, Refusal> {
                Arguments::new(value).map_err(|_| BadArgument::NotObject)?.all()
            }

            fn schema(schemas: &mut Schemas) -> Value {
                object_schema::<Self>(schemas)
            }
        }
    )*};
}

object_arguments!(GivenOAuth, GivenCertificate);

fn object_schema<Fields: Request>(schemas: &mut Schemas) -> Value {
    let mut properties = Map::new();
    let mut required = Vec::new();
    for field in Fields::fields() {
        let mut schema = (field.schema)(schemas);
        if !field.description.is_empty() {
            schema["description"] = field.description.into();
        }
        if field.is_required {
            required.push(field.name.clone());
        }
        properties.insert(field.name, schema);
    }
    json!({"type": "object", "required": required, "properties": properties})
}

impl ProofChanges {
    /// They change nothing.
    pub(super) const NONE: Self = Self {
        oauth: Change::Keep,
        client_certificate: Change::Keep,
        trusted_authority: Change::Keep,
    };

    /// Whether applying them needs the webhook's credentials.
    pub(super) fn touch_secrets(&self) -> bool {
        !matches!(
            (&self.oauth, &self.client_certificate),
            (Change::Keep, Change::Keep)
        )
    }

    /// Applies those that have secrets. Returns whether any secret has changed.
    pub(super) fn apply_with_secrets(
        &self,
        settings: &mut WebhookSettings,
        credentials: &mut Credentials,
        services: &Services,
    ) -> Result<bool, Refusal> {
        let new_oauth = self
            .apply_oauth(settings, credentials, services)
            .map_err(|cause| cause.about("oauth"))?;
        let new_key = self
            .apply_certificate(settings, credentials, services)
            .map_err(|cause| cause.about("clientCertificate"))?;
        Ok(new_oauth || new_key)
    }

    pub(super) fn apply_authority(
        &self,
        settings: &mut WebhookSettings,
        services: &Services,
    ) -> Result<(), Refusal> {
        match &self.trusted_authority {
            Change::Keep => {}
            Change::Remove => settings.trusted_authority = None,
            Change::Set(pem) => {
                let authorities = Certificates::of_authorities(pem, services.now());
                let authorities = authorities.map_err(|cause| cause.about("trustedAuthority"))?;
                settings.trusted_authority = Some(authorities);
            }
        }
        Ok(())
    }

    /// Refuses a move to another origin that would take a saved token or certificate along.
    pub(super) fn check_none_is_left_behind(&self, saved: &WebhookSettings) -> Result<(), Refusal> {
        if saved.oauth.is_some() && matches!(self.oauth, Change::Keep) {
            return Err(BadProof::LeftBehind.about("oauth"));
        }
        if saved.client_certificate.is_some() && matches!(self.client_certificate, Change::Keep) {
            return Err(BadProof::LeftBehind.about("clientCertificate"));
        }
        Ok(())
    }

    fn apply_oauth(
        &self,
        settings: &mut WebhookSettings,
        credentials: &mut Credentials,
        services: &Services,
    ) -> Result<bool, Refusal> {
        let (client, secrets) = match &self.oauth {
            Change::Keep => return Ok(false),
            Change::Remove => {
                settings.oauth = None;
                return Ok(credentials.oauth.take().is_some());
            }
            Change::Set(given) => given.checked(services)?,
        };

        // The same settings again keep their version, and so their token.
        let is_as_saved = settings.oauth.as_ref().is_some_and(|saved| {
            *saved
                == OAuthClient {
                    version: saved.version.clone(),
                    ..client.clone()
                }
        });
        let saved_secrets = credentials.oauth.as_ref().map(OAuthSecrets::exposed);
        if is_as_saved && saved_secrets == Some(secrets.exposed()) {
            return Ok(false);
        }
        settings.oauth = Some(client);
        credentials.oauth = Some(secrets);
        Ok(true)
    }

    fn apply_certificate(
        &self,
        settings: &mut WebhookSettings,
        credentials: &mut Credentials,
        services: &Services,
    ) -> Result<bool, Refusal> {
        let (chain, key) = match &self.client_certificate {
            Change::Keep => return Ok(false),
            Change::Remove => {
                settings.client_certificate = None;
                return Ok(credentials.private_key.take().is_some());
            }
            Change::Set(given) => {
                Certificates::of_client(&given.certificate, &given.private_key, services.now())?
            }
        };

        // A certificate has only one key.
        let saved = settings.client_certificate.as_ref();
        if saved.is_some_and(|saved| saved.digest == chain.digest) {
            return Ok(false);
        }
        settings.client_certificate = Some(chain);
        credentials.private_key = Some(key);
        Ok(true)
    }
}

/// Refuses OAuth and TLS settings that could not take effect beside the webhook's others.
pub(super) fn check_proofs_suit(settings: &WebhookSettings) -> Result<(), Refusal> {
    let is_authorization = |name: &String| name.eq_ignore_ascii_case("authorization");
    if settings.oauth.is_some() && settings.header_names.iter().any(is_authorization) {
        return Err(BadProof::TwoAuthorizations.about("oauth"));
    }

    let is_plain = settings
        .destination
        .url()
        .is_some_and(|url| url.scheme() != "https");
    if is_plain && settings.client_certificate.is_some() {
        return Err(BadProof::NeedsHttps.about("clientCertificate"));
    }
    if is_plain && settings.trusted_authority.is_some() {
        return Err(BadProof::NeedsHttps.about("trustedAuthority"));
    }
    Ok(())
}

impl GivenOAuth {
    fn checked(&self, services: &Services) -> Result<(OAuthClient, OAuthSecrets), Refusal> {
        let filled = |field: &str, text: &str| match text.trim() {
            "" => Err(BadArgument::Empty.about(field)),
            text => Ok(text.to_owned()),
        };
        let token_url = services.settings.addresses.parse_url(&self.token_url);
        let method = match &self.method {
            Some(name) => name
                .trim()
                .parse()
                .map_err(|_| BadProof::Method.about("method"))?,
            None => AuthMethod::default(),
        };
        let secrets = OAuthSecrets {
            client_secret: filled("clientSecret", self.client_secret.expose_secret())?.into(),
            params: self
                .checked_params()
                .map_err(|cause| cause.about("params"))?,
        };
        let client = OAuthClient {
            token_url: token_url.map_err(|cause| cause.about("tokenUrl"))?,
            client_id: filled("clientId", &self.client_id)?,
            scope: self
                .scope
                .as_ref()
                .and_then(|scope| filled("scope", scope).ok()),
            method,
            param_names: secrets.params.keys().cloned().collect(),
            version: unique("oauth"),
        };

        let shown_bytes = client.client_id.len() + client.scope.as_ref().map_or(0, String::len);
        if shown_bytes + secrets.exposed().to_string().len() > MAX_OAUTH_BYTES {
            return Err(BadProof::TooLarge.into());
        }
        Ok((client, secrets))
    }

    fn checked_params(&self) -> Result<BTreeMap<String, SecretString>, Refusal> {
        let mut params = BTreeMap::new();
        for (name, value) in self.params.iter().flatten() {
            let name = name.trim();
            if OWN_FORM_FIELDS.contains(&name) {
                return Err(BadProof::OwnField {
                    name: quoted_name(name),
                }
                .into());
            }
            let value = value
                .as_str()
                .ok_or_else(|| BadArgument::NotText.about(name))?;
            params.insert(name.to_owned(), value.trim().into());
        }
        Ok(params)
    }
}
