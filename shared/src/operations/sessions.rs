//! Signing in to the panel: the producer asks for a link, and the link becomes a session.

use serde::Serialize;

use super::{caller::Caller, command::commands, error::Result};
use crate::{
    aws::{fault::Fault, keyring::random},
    base::{
        ids::CompanyId,
        names::Email,
        refusal::Refusal,
        text::quoted,
        time::{Expiry, Time},
    },
    invalid, reasons,
    rules::account::{
        access::{LINK_LIFE, Pass, SESSION_LIFE, Token, TokenKind},
        member::Member,
        profile::Profile,
    },
    services::Services,
};

/// The panel's sections. The path of a page that a link leads to must start with one.
pub const SECTIONS: [&str; 10] = [
    "webhooks",
    "logs",
    "trace",
    "resend",
    "jobs",
    "events",
    "guide",
    "api-keys",
    "audit",
    "notifications",
];

commands! {
    /// Makes a link that signs a member in to the panel. It works once, for 15 minutes.
    CreatePortalLink {
        email: Email,
        /// Where in the panel it leads, such as `/logs?status=error`.
        page: Option<String>,
        /// Signs in with no button, as a frame needs. Never mail such a link.
        embed: Option<bool>,
    } -> PortalLink,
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
        let page = self
            .page
            .as_deref()
            .map(panel_page)
            .transpose()
            .map_err(|cause| cause.about("page"))?;

        let profile = services.store.companies().profile(&caller.company).await?;
        let mark = profile.map(|profile| profile.mark).unwrap_or_default();
        let token = Token::new(
            TokenKind::Link,
            &caller.company,
            (&services.settings.brand, &mark),
            &random::<32>()?,
        );
        let expires_at = services.now() + LINK_LIFE;
        let pass = Pass {
            email: self.email,
            membership: membership.id,
            page,
            embed: self.embed.unwrap_or_default(),
            expires_at: Expiry::at(expires_at),
        };
        services.store.access().add_pass(&token, &pass).await?;

        let origin = origin.trim_end_matches('/');
        Ok(PortalLink {
            url: format!("{origin}/sign-in/{}", token.expose()),
            expires_at,
        })
    }
}

/// Checks the page that a link leads to, and returns its path with one leading slash.
fn panel_page(typed: &str) -> Result<String, Refusal> {
    let page = typed.trim().trim_start_matches('/');
    let section = page.split(['/', '?', '#']).next().unwrap_or_default();
    if !SECTIONS.contains(&section) {
        return Err(invalid!(
            "{} must start with one of /{}",
            quoted(typed),
            SECTIONS.join(", /")
        ));
    }
    let is_fit = page.len() < 2048 && page.bytes().all(|byte| byte.is_ascii_graphic());
    if is_fit {
        Ok(format!("/{page}"))
    } else {
        Err(invalid!("must be URL-encoded, and under 2,048 bytes"))
    }
}

/// Whom a link or a session lets in, as of now.
pub struct Bearer {
    pub company: CompanyId,
    pub member: Member,
    pub is_embedded: bool,
}

/// What a link is exchanged for.
pub struct SignedIn {
    pub session: Token,
    /// Leads back to the company's product once the session has ended. Only a company with a
    /// profile has one.
    pub home: Option<Token>,
    /// Where in the panel the link leads.
    pub page: Option<String>,
}

/// Finds whom a link or a session lets in. It does not use a link up.
pub async fn bearer(services: &Services, token: &Token) -> Result<Option<Bearer>, Fault> {
    let found = valid_pass(services, token).await?;
    Ok(found.map(|(pass, member)| Bearer {
        company: token.company.clone(),
        member,
        is_embedded: pass.embed,
    }))
}

/// The profile of the company whose token this is or once was.
pub async fn home_of(services: &Services, token: &Token) -> Result<Option<Profile>, Fault> {
    let profile = services.store.companies().profile(&token.company).await?;
    Ok(profile.filter(|profile| token.has_mark(&profile.mark)))
}

/// Exchanges a link for a session. `None` when the link is not valid, or has been used.
pub async fn sign_in(services: &Services, link: &Token) -> Result<Option<SignedIn>, Fault> {
    let Some((mut pass, _)) = valid_pass(services, link).await? else {
        return Ok(None);
    };

    let store = &services.store;
    let brand = &services.settings.brand;
    let company = &link.company;
    let session = Token::new(TokenKind::Session, company, (brand, ""), &random::<32>()?);
    let profile = store.companies().profile(company).await?;
    let home =
        profile.map(|profile| Token::new(TokenKind::Home, company, (brand, &profile.mark), &[]));

    let page = pass.page.take();
    pass.expires_at = Expiry::at(services.now() + SESSION_LIFE);
    if !store.access().exchange_link(link, &session, &pass).await? {
        return Ok(None);
    }
    Ok(Some(SignedIn {
        session,
        home,
        page,
    }))
}

/// Ends a session.
pub async fn sign_out(services: &Services, session: &Token) -> Result<(), Fault> {
    services.store.access().remove_pass(session).await
}

/// Reads a token's pass and its member. A pass is tied to one membership, so it stays void if its
/// member is removed and added again.
async fn valid_pass(services: &Services, token: &Token) -> Result<Option<(Pass, Member)>, Fault> {
    let Some(pass) = services.store.access().pass(token).await? else {
        return Ok(None);
    };
    let membership = services
        .store
        .members()
        .membership(&token.company, &pass.email)
        .await?;
    Ok(membership
        .filter(|membership| membership.id == pass.membership)
        .map(|membership| (pass, membership.into_member())))
}
