//! An attempt to a URL: one POST, or with OAuth a token and up to two, all within one time-out.

use pombo_shared::{
    aws::fault::Fault,
    base::language::Language,
    rules::{
        delivery::request::{RequestHeaders, Sending},
        webhook::{
            oauth::{MAX_TOKEN_BYTES, OAuthClient, Token},
            outcome::{AttemptOutcome, SendError},
        },
    },
    services::tokens::{NoToken, Obtained},
};
use secrecy::{ExposeSecret, SecretString};
use tokio::time::{Instant, timeout_at};
use url::Url;

use super::{Target, Worker, exchange::Sent};
use crate::{
    redaction::excerpt,
    sender::{LOGGED_REPLY_BYTES, OwnTls, Post, PostError},
};

/// How much of a token server's reply is read. It may hold other tokens beside the one.
const TOKEN_REPLY_BYTES: usize = 4 * MAX_TOKEN_BYTES;

/// What the requests of one attempt share.
struct Requests<'a> {
    worker: &'a Worker<'a>,
    target: &'a Target,
    url: &'a Url,
    headers: RequestHeaders,
    sending: Sending<'a>,
    deadline: Instant,
}

impl Worker<'_> {
    pub(super) async fn post(
        &self,
        target: &Target,
        url: &Url,
        headers: RequestHeaders,
        sending: Sending<'_>,
    ) -> Result<Sent, Fault> {
        let requests = Requests {
            worker: self,
            target,
            url,
            headers,
            sending,
            deadline: Instant::now() + self.services.settings.request_timeout,
        };
        let Some(client) = &target.webhook.settings.oauth else {
            return requests.post(None).await;
        };
        match requests.post_with_token(client).await {
            Ok(sent) => Ok(sent),
            Err(NoToken::Failed { error, response }) => Ok(Sent::failure(error, response)),
            Err(NoToken::Own(fault)) => Err(fault),
        }
    }
}

impl Requests<'_> {
    /// POSTs with a token. A server may end a token at any time, so one that was kept and gets a
    /// 401 is replaced, and the POST is made once more.
    async fn post_with_token(&self, client: &OAuthClient) -> Result<Sent, NoToken> {
        let first = self.token(client, None).await?;
        let sent = self.post(Some(&first.token)).await?;
        if !first.was_kept || sent.outcome != AttemptOutcome::StatusCode(401) {
            return Ok(sent);
        }

        let second = self.token(client, Some(&first.token)).await?;
        Ok(self.post(Some(&second.token)).await?)
    }

    async fn post(&self, token: Option<&Token>) -> Result<Sent, Fault> {
        let mut headers = self.headers.clone();
        let tokens = Vec::from_iter(token.map(|token| token.value.clone()));
        for token in &tokens {
            headers.set(
                "Authorization",
                &format!("Bearer {}", token.expose_secret()),
            );
        }
        let post = Post {
            url: self.url.clone(),
            headers,
            body: self.sending.body.to_owned(),
            tls: self.own_tls(false),
            shares_connections_of: Some(self.target.webhook.company_id.clone()),
            deadline: self.deadline,
            reply_bytes: LOGGED_REPLY_BYTES,
        };

        match self.worker.transport.post(post).await {
            Ok(reply) => Ok(Sent {
                outcome: AttemptOutcome::StatusCode(reply.status),
                response: Some(self.excerpt(&reply.start, reply.is_whole, &tokens)),
                retry_after: reply.retry_after,
            }),
            Err(PostError::Receiver(error)) => Ok(Sent::failure(self.in_its_terms(error), None)),
            Err(PostError::Own(cause)) => Err(cannot_dial(&cause)),
        }
    }

    /// Gets a token in the time that the attempt has left, which may be spent waiting for another
    /// worker's request.
    async fn token(
        &self,
        client: &OAuthClient,
        rejected: Option<&Token>,
    ) -> Result<Obtained, NoToken> {
        let services = self.worker.services;
        let obtain = services.token(
            &self.target.webhook,
            client,
            rejected,
            self.fetch_token(client),
        );
        match timeout_at(self.deadline, obtain).await {
            Ok(obtained) => obtained,
            Err(_) => Err(unreachable_server(SendError::Timeout)),
        }
    }

    /// Asks the token server, through the same guard as any other request.
    async fn fetch_token(&self, client: &OAuthClient) -> Result<Token, NoToken> {
        let secrets = self.sending.credentials.oauth.as_ref();
        let secrets =
            secrets.ok_or_else(|| Fault::unreadable("a webhook", "it has no OAuth secret"))?;
        let request = client.token_request(secrets);
        let form = request.form.expose_secret();

        let content_type = "application/x-www-form-urlencoded";
        let mut headers = RequestHeaders::of_post(&client.token_url, content_type, form);
        headers.set("Accept", "application/json");
        headers.set("User-Agent", self.sending.user_agent);
        if let Some(login) = &request.authorization {
            headers.set("Authorization", login.expose_secret());
        }
        let post = Post {
            url: client.token_url.clone(),
            headers,
            body: form.to_owned(),
            tls: self.own_tls(true),
            // These are rare, and a repeat could count against the company's quota of tokens.
            shares_connections_of: None,
            deadline: self.deadline,
            reply_bytes: TOKEN_REPLY_BYTES,
        };

        let asked_at = self.worker.services.now();
        let reply = match self.worker.transport.post(post).await {
            Ok(reply) => reply,
            Err(PostError::Receiver(error)) => return Err(unreachable_server(error)),
            Err(PostError::Own(cause)) => return Err(cannot_dial(&cause).into()),
        };
        // A 2xx reply may hold a token in a shape that is not known, so it is never logged whole.
        let said = match reply.status {
            200..=299 => match Token::read(&reply.start, asked_at) {
                Ok(token) => return Ok(token),
                Err(cause) => cause,
            },
            _ => reply.start,
        };

        let said = format!("HTTP {} {said}", reply.status);
        let start = &said[..said.floor_char_boundary(LOGGED_REPLY_BYTES)];
        let logins = Vec::from_iter(request.authorization);
        Err(NoToken::Failed {
            error: SendError::TokenRefused,
            response: Some(self.excerpt(start.trim_end(), start.len() == said.len(), &logins)),
        })
    }

    fn own_tls(&self, also_public: bool) -> Option<OwnTls> {
        let material = self.target.tls.clone()?;
        Some(OwnTls {
            material,
            also_public,
        })
    }

    fn excerpt(&self, reply: &str, is_whole: bool, tokens: &[SecretString]) -> String {
        excerpt(reply, is_whole, self.sending.credentials, tokens)
    }

    /// The usual advice for these two errors is wrong for a webhook that has its own certificates.
    fn in_its_terms(&self, error: SendError) -> SendError {
        let settings = &self.target.webhook.settings;
        match error {
            SendError::ClientCertificate if settings.client_certificate.is_some() => {
                SendError::ClientCertificateRefused
            }
            SendError::CertificateUntrusted if settings.trusted_authority.is_some() => {
                SendError::OutsideAuthority
            }
            other => other,
        }
    }
}

/// The failure of a request for a token that got no status. The response says why.
fn unreachable_server(cause: SendError) -> NoToken {
    NoToken::Failed {
        error: SendError::TokenUnreachable,
        response: Some(cause.sentence(Language::English).to_owned()),
    }
}

fn cannot_dial(cause: &str) -> Fault {
    Fault::Unexpected(format!("cannot dial: {cause}"))
}
