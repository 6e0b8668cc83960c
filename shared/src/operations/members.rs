//! Who belongs to a company. Only the operator says, since the producer's own accounts are the
//! truth.

use serde::Serialize;
use serde_json::{Value, json};

use super::{
    api_keys::ApiKeyView,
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
    access: Operator, scope: OneCompany,
    example: {"email": "ana@example.com", "manageIntegrations": true};

    /// Removes a member, and tells the managers of the API keys that the member made.
    RemoveMember {
        email: Email,
        /// True revokes those keys, and the keys that they made in turn.
        revoke_keys: Option<bool>,
    } -> RemovedMember,
    access: Operator, scope: OneCompany, example: {"email": "ana@example.com"};

    /// Lists the company's members.
    ListMembers { ..paging: Paging } -> Page<Member>,
    access: Reader, scope: OneCompany, example: {};
}

#[derive(Serialize)]
pub struct MemberReply {
    member: Member,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RemovedMember {
    member: Member,
    /// The keys that the member made.
    api_keys: Vec<ApiKeyView>,
    /// The keys that were made with those, or with keys that were made so.
    derived_api_keys: Vec<ApiKeyView>,
}

impl PutMember {
    async fn run(self, caller: &Caller<'_>) -> Result<MemberReply> {
        let store = &caller.services.store;
        let member = Member {
            email: self.email,
            manage_integrations: self.manage_integrations,
            name: self.name.and_then(Name::non_empty),
            language: self.language,
        };
        let existing = store
            .members()
            .membership(&caller.company, &member.email)
            .await?;

        let before = match &existing {
            Some(existing) => audited(&existing.member),
            None => Value::Null,
        };
        let changes = Difference::between(&before, &audited(&member));
        let entry = if changes.is_empty() {
            None
        } else {
            Some(caller.audit_entry(Some(&caller.company), &member.email, changes))
        };

        // The language that the member chose stays, unless this gives a new one. A backend that
        // puts its members again at each sign-in must not undo their choice.
        let chosen_language = match &existing {
            Some(existing)
                if member.language.is_none() || existing.member.language == member.language =>
            {
                existing.chosen_language
            }
            _ => None,
        };
        let membership = Membership {
            id: existing.map_or_else(|| unique("member"), |existing| existing.id),
            member,
            chosen_language,
        };
        store
            .members()
            .put(&caller.company, &membership, entry.as_ref())
            .await?;
        Ok(MemberReply {
            member: membership.into_member(),
        })
    }
}

impl RemoveMember {
    /// The member goes last, so that after a fault the same command can finish the work.
    async fn run(self, caller: &Caller<'_>) -> Result<RemovedMember> {
        let store = &caller.services.store;
        let member = caller.membership(&self.email).await?.into_member();
        store
            .members()
            .mark_leaving(&caller.company, &self.email)
            .await?;
        let keys = caller
            .settle_keys_of(&self.email, self.revoke_keys == Some(true))
            .await?;

        let changes = Difference::between(&audited(&member), &Value::Null);
        let entry = caller.audit_entry(Some(&caller.company), &self.email, changes);
        store
            .members()
            .remove(&caller.company, &self.email, &entry)
            .await?;

        let (own, derived): (Vec<_>, Vec<_>) = keys
            .into_iter()
            .partition(|key| key.is_made_by(&self.email));
        Ok(RemovedMember {
            member,
            api_keys: own.into_iter().map(ApiKeyView::from).collect(),
            derived_api_keys: derived.into_iter().map(ApiKeyView::from).collect(),
        })
    }
}

impl ListMembers {
    async fn run(self, caller: &Caller<'_>) -> Result<Page<Member>> {
        let store = &caller.services.store;
        let members = store.members().of_company(&caller.company).await?;
        Ok(self.paging.of(members, |member| member.email.to_string())?)
    }
}

impl Caller<'_> {
    /// Reads a member of the company, or refuses the address as not found.
    pub(super) async fn membership(&self, email: &Email) -> Result<Membership> {
        let store = &self.services.store;
        let membership = store.members().membership(&self.company, email).await?;
        membership.ok_or_else(|| not_found("email", email))
    }
}

/// The fields of a member that the audit trail compares.
fn audited(member: &Member) -> Value {
    json!({
        "manageIntegrations": member.manage_integrations,
        "name": member.name,
        "language": member.language,
    })
}
