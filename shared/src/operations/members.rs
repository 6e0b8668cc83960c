//! Who belongs to a company. Only the operator says, since the producer's own accounts are the truth.

use serde::Serialize;
use serde_json::{Value, json};

use super::{
    caller::Caller,
    command::commands,
    error::{Result, not_found},
    page::{Page, Paging},
};
use crate::{
    base::{
        ids::unique,
        language::Language,
        names::{Email, Name},
    },
    rules::account::{
        audit::Difference,
        member::{Member, Membership},
    },
};

commands! {
    /// Adds or replaces a member. Those with manageIntegrations hear of suspensions.
    PutMember {
        email: Email,
        manage_integrations: bool,
        name: Option<Name>,
        language: Option<Language>,
    } -> MemberReply,
    access: Operator, scope: OneCompany, example: {"email": "ana@example.com", "manageIntegrations": true};

    /// Removes a member.
    RemoveMember { email: Email } -> MemberReply,
    access: Operator, scope: OneCompany, example: {"email": "ana@example.com"};

    /// Lists the company's members.
    ListMembers { ..paging: Paging } -> Page<Member>,
    access: Reader, scope: OneCompany, example: {};
}

#[derive(Serialize)]
pub struct MemberReply {
    member: Member,
}

impl PutMember {
    async fn run(self, caller: &Caller<'_>) -> Result<MemberReply> {
        let (store, Self { email, manage_integrations, name, language }) = (&caller.services.store, self);
        let member = Member { email, manage_integrations, name: name.and_then(Name::non_empty), language };
        let existing = store.membership(&caller.company, &member.email).await?;
        let changes = Difference::between(
            &existing.as_ref().map(|it| audited(&it.member)).unwrap_or_default(),
            &audited(&member),
        );
        let entry = (!changes.is_empty()).then(|| caller.audit_entry(Some(&caller.company), &member.email, changes));
        // A backend that puts its members again at each sign-in must not undo their choice.
        let unchanged = existing.as_ref().filter(|it| language.is_none() || it.member.language == language);
        let chosen_language = unchanged.and_then(|it| it.chosen_language);
        let membership = Membership {
            id: existing.map_or_else(|| unique("member"), |existing| existing.id),
            member,
            chosen_language,
        };
        store.put_member(&caller.company, &membership, entry.as_ref()).await??;
        Ok(MemberReply { member: membership.into_member() })
    }
}

impl RemoveMember {
    async fn run(self, caller: &Caller<'_>) -> Result<MemberReply> {
        let member = caller.membership(&self.email).await?.into_member();
        let entry = caller.audit_entry(
            Some(&caller.company),
            &self.email,
            Difference::between(&audited(&member), &Value::Null),
        );
        caller.services.store.remove_member(&caller.company, &self.email, &entry).await?;
        Ok(MemberReply { member })
    }
}

impl ListMembers {
    async fn run(self, caller: &Caller<'_>) -> Result<Page<Member>> {
        let members = caller.services.store.members(&caller.company).await?;
        Ok(self.paging.of(members, |member| member.email.to_string())?)
    }
}

impl Caller<'_> {
    pub(super) async fn membership(&self, email: &Email) -> Result<Membership> {
        self.services.store.membership(&self.company, email).await?.ok_or_else(|| not_found("email", email))
    }
}

fn audited(member: &Member) -> Value {
    json!({"manageIntegrations": member.manage_integrations, "name": member.name, "language": member.language})
}
