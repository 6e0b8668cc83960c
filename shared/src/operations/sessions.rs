//! Signing in to the panel: the producer asks for a link, and the link becomes a session.

use serde::Serialize;
use serde_json::{Value, json};

use super::{
    argument_types::LinkLife,
    arguments::{Argument, BadArgument},
    caller::{Caller, Role},
    command::commands,
    error::Result,
    schemas::Schemas,
};
use crate::{
    aws::{fault::Fault, keyring::random},
    base::{
        ids::CompanyId,
        language::Language,
        names::{BadName, Email, Name},
        refusal::{Reason, Refusal},
        text::quoted,
        time::{Expiry, Time},
    },
    invalid, reasons,
    rules::account::{
        access::{Guest, Holder, LINK_LIFE, Pass, Theme, Token, TokenKind},
        audit::Actor,
        member::Member,
        profile::Profile,
    },
    services::Services,
};

/// The panel's sections. The path of a page that a link leads to must start with one.
pub const SECTIONS: [&str; 11] = [
    "webhooks",
    "logs",
    "trace",
    "resend",
    "jobs",
    "events",
    "event-types",
    "guide",
    "api-keys",
    "audit",
    "notifications",
];

commands! {
    /// Makes a link that signs someone in to the panel. It works once.
    CreatePortalLink {
        /// The member to sign in.
        email: Option<Email>,
        /// In place of `email`, for someone who is no member: their label in the audit trail.
        actor: Option<Name>,
        /// With `actor`, true lets them only read.
        read_only: Option<bool>,
        /// Where in the panel it leads, such as `/logs?status=error`.
        page: Option<String>,
        /// Signs in with no button, as a frame needs. Never mail such a link.
        embed: Option<bool>,
        /// `light`, `dark` or `auto`. By default a frame is light, and a tab follows the browser.
        theme: Option<Theme>,
        /// The session's language. By default it is the member's, or else the browser's.
        language: Option<Language>,
        /// For how long it works, up to `7d`. By default, `15m`.
        expires_in: Option<LinkLife>,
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

impl Argument for Theme {
    fn read(value: Value) -> Result<Self, Refusal> {
        let text = String::read(value)?;
        let theme = text.trim().parse();
        theme.map_err(|_| invalid!("{} must be light, dark or auto", quoted(&text)))
    }

    fn schema(_: &mut Schemas) -> Value {
        json!({"type": "string", "enum": ["light", "dark", "auto"]})
    }
}

impl CreatePortalLink {
    async fn run(self, caller: &Caller<'_>) -> Result<PortalLink> {
        let services = caller.services;
        let origin = services.portal_url.as_deref().ok_or(NoPortal::TurnedOff)?;
        let holder = self.holder(caller).await?;
        let page = self
            .page
            .as_deref()
            .map(|page| panel_page(page, &holder))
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
        let expires_at = services.now() + self.expires_in.map_or(LINK_LIFE, |life| life.0);
        let pass = Pass {
            holder,
            page,
            embed: self.embed.unwrap_or_default(),
            theme: self.theme,
            language: self.language,
            expires_at: Expiry::at(expires_at),
        };
        let access = services.store.access();
        match pass.holder {
            Holder::Member { .. } => access.add_pass(&token, &pass).await?,
            Holder::Guest(_) => access.add_guest_link(&token, &pass).await?,
        }

        let origin = origin.trim_end_matches('/');
        Ok(PortalLink {
            url: format!("{origin}/sign-in/{}", token.expose()),
            expires_at,
        })
    }

    /// Whom the link is for: the member of `email`, or a guest.
    async fn holder(&self, caller: &Caller<'_>) -> Result<Holder> {
        let excludes_email = |argument| BadArgument::Excludes { other: "email" }.about(argument);
        match (&self.email, &self.actor) {
            (Some(_), Some(_)) => Err(excludes_email("actor").into()),
            (Some(_), None) if self.read_only.is_some() => Err(excludes_email("readOnly").into()),
            (Some(email), None) => Ok(Holder::Member {
                email: email.clone(),
                membership: caller.membership(email).await?.id,
            }),
            (None, Some(actor)) => {
                let label = actor.clone().non_empty();
                Ok(Holder::Guest(Guest {
                    label: label.ok_or_else(|| BadName::Empty.about("actor"))?,
                    read_only: self.read_only.unwrap_or_default(),
                }))
            }
            (None, None) => Err(invalid!("is required, unless actor is given")
                .about("email")
                .into()),
        }
    }
}

/// Checks the page that a link leads to, and returns its path with one leading slash.
fn panel_page(typed: &str, holder: &Holder) -> Result<String, Refusal> {
    let page = typed.trim().trim_start_matches('/');
    let section = page.split(['/', '?', '#']).next().unwrap_or_default();
    if !SECTIONS.contains(&section) {
        return Err(invalid!(
            "{} must start with one of /{}",
            quoted(typed),
            SECTIONS.join(", /")
        ));
    }
    if section == "notifications" && matches!(holder, Holder::Guest(_)) {
        return Err(invalid!(
            "only a member has notifications; give email in place of actor"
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
    pub person: Person,
    pub is_embedded: bool,
    pub theme: Option<Theme>,
    /// The language of the link, or else the member's.
    pub language: Option<Language>,
}

/// Someone in the panel.
#[derive(Clone)]
pub enum Person {
    Member(Member),
    Guest(Guest),
}

impl Person {
    pub fn member(&self) -> Option<&Member> {
        match self {
            Self::Member(member) => Some(member),
            Self::Guest(_) => None,
        }
    }

    pub fn role(&self) -> Role {
        match self {
            Self::Member(member) if !member.manage_integrations => Role::Member,
            Self::Guest(guest) if guest.read_only => Role::Reader,
            _ => Role::Manager,
        }
    }

    /// Who the audit trail says that they are.
    pub fn actor(&self) -> Actor {
        match self {
            Self::Member(member) => Actor::Member {
                email: member.email.clone(),
            },
            Self::Guest(guest) => Actor::Link {
                label: guest.label.clone(),
            },
        }
    }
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
    Ok(found.map(|(pass, person)| Bearer {
        company: token.company.clone(),
        is_embedded: pass.embed,
        theme: pass.theme,
        language: pass.language.or_else(|| person.member()?.language),
        person,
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
    pass.expires_at = Expiry::at(services.now() + pass.holder.session_life());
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

/// Saves the language that someone has picked in the panel. A member keeps it beyond the session.
pub async fn choose_language(
    services: &Services,
    session: &Token,
    language: Language,
) -> Result<(), Fault> {
    let store = &services.store;
    let Some((pass, person)) = valid_pass(services, session).await? else {
        return Ok(());
    };

    let member = person.member();
    if let Some(member) = member {
        store
            .members()
            .choose_language(&session.company, &member.email, language)
            .await?;
    }
    // A session that has no language of its own goes on following its member.
    if member.is_none() || pass.language.is_some() {
        store.access().set_language(session, language).await?;
    }
    Ok(())
}

/// Reads a token's pass and its person. A member's pass is tied to one membership, so it stays void
/// if they are removed and added again.
async fn valid_pass(services: &Services, token: &Token) -> Result<Option<(Pass, Person)>, Fault> {
    let store = &services.store;
    let Some(pass) = store.access().pass(token).await? else {
        return Ok(None);
    };
    let person = match &pass.holder {
        Holder::Guest(guest) => Person::Guest(guest.clone()),
        Holder::Member { email, membership } => {
            match store.members().membership(&token.company, email).await? {
                Some(found) if found.id == *membership => Person::Member(found.into_member()),
                _ => return Ok(None),
            }
        }
    };
    Ok(Some((pass, person)))
}
