//! Signing in to the panel: the producer asks for a link, and the link becomes a session.

use serde::Serialize;

use super::{caller::Caller, command::commands, error::Result};
use crate::{
    aws::{fault::Fault, keyring::random},
    base::{
        ids::CompanyId,
        names::Email,
        time::{Expiry, Time},
    },
    reasons,
    rules::account::{
        access::{LINK_LIFE, Pass, SESSION_LIFE, Token, TokenKind},
        member::Member,
    },
    services::Services,
};

commands! {
    /// Makes a link that signs a member in to the panel. It works once, for 15 minutes.
    CreatePortalLink { email: Email } -> PortalLink,
    access: Operator, scope: OneCompany, example: {"email": "ana@example.com"};
}

reasons! {
    pub enum NoPortal {
        TurnedOff: Conflict =>
            "o portal está desligado; use o parâmetro Portal da stack",
            "the portal is turned off; set the stack's Portal parameter";
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PortalLink {
    pub url: String,
    pub expires_at: Time,
}

impl CreatePortalLink {
    async fn run(self, caller: &Caller<'_>) -> Result<PortalLink> {
        let services = caller.services;
        let origin = services.portal_url.as_deref().ok_or(NoPortal::TurnedOff)?;
        let membership = caller.membership(&self.email).await?;
        let (token, expires_at) = (Token::new(TokenKind::Link, &caller.company, random()?), services.now() + LINK_LIFE);
        let pass = Pass { email: self.email, membership: membership.id, expires_at: Expiry::at(expires_at) };
        services.store.add_pass(&token, &pass).await?;
        Ok(PortalLink { url: format!("{}/sign-in/{}", origin.trim_end_matches('/'), token.expose()), expires_at })
    }
}

/// Whom a link or a session lets in, as of now. Asking uses nothing up.
pub async fn bearer(services: &Services, token: &Token) -> Result<Option<(CompanyId, Member)>, Fault> {
    Ok(valid_pass(services, token).await?.map(|(_, member)| (token.company.clone(), member)))
}

pub async fn sign_in(services: &Services, link: &Token) -> Result<Option<Token>, Fault> {
    let Some((pass, _)) = valid_pass(services, link).await? else { return Ok(None) };
    let session = Token::new(TokenKind::Session, &link.company, random()?);
    let pass = Pass { expires_at: Expiry::at(services.now() + SESSION_LIFE), ..pass };
    Ok(services.store.exchange_link(link, &session, &pass).await?.then_some(session))
}

pub async fn sign_out(services: &Services, session: &Token) -> Result<(), Fault> {
    services.store.remove_pass(session).await
}

async fn valid_pass(services: &Services, token: &Token) -> Result<Option<(Pass, Member)>, Fault> {
    let Some(pass) = services.store.pass(token).await? else { return Ok(None) };
    let membership = services.store.membership(&token.company, &pass.email).await?;
    Ok(membership.filter(|membership| membership.id == pass.membership).map(|membership| (pass, membership.member)))
}
