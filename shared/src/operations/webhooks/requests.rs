//! The commands on webhooks, and their arguments.

use secrecy::SecretString;

use super::{
    destinations::GivenDestination,
    proofs::ProofChanges,
    replies::{Reactivated, SecretReply, WebhookReply},
};
use crate::{
    base::{
        ids::{Uid, WebhookRef},
        metadata::Metadata,
        names::Name,
        refusal::Refusal,
    },
    invalid,
    operations::{
        argument_types::{Change, Overlap, PerSecond, UpTo},
        caller::{Caller, Role},
        command::commands,
        json_arguments::FilterText,
        page::{Page, Paging},
        views::WebhookView,
    },
    request,
    rules::{
        event::{
            Channels,
            type_pattern::{EventTypes, TypePattern},
        },
        signing::Signing,
        webhook::{
            WebhookSettings, headers::HeaderChanges, limits::MAX_IN_FLIGHT,
            retry_schedule::RetrySchedule,
        },
    },
    services::Services,
};

commands! {
    /// Registers a URL or another destination for some event types, and shows its secret once.
    CreateWebhook {
        /// Required, unless `destination` is given.
        url: Option<String>,
        destination: Option<GivenDestination>,
        /// One type, in place of `eventTypes`.
        event_type: Option<TypePattern>,
        name: Option<Name>,
        signing: Option<Signing>,
        /// Sent with every request. Values are never shown again.
        headers: Option<HeaderChanges>,
        /// A secret to import. Without it, a new one is made.
        secret: Option<SecretString>,
        /// Names, or patterns such as `invoice.*` and `*`.
        event_types: Option<EventTypes>,
        /// An EventBridge event pattern over the event's data.
        filter: Option<FilterText>,
        /// Your own name for it, which works wherever its id does. A second webhook with the same
        /// one is a conflict.
        uid: Option<Uid>,
        /// For the operator alone. Its id as an endpoint of Svix's API.
        svix_id: Option<Uid>,
        /// With any, it gets only the events that have one of them.
        channels: Option<Channels>,
        /// Your own notes on it: up to 4 KiB of texts by name.
        metadata: Option<Metadata>,
        /// Starts it paused, so that its deliveries are held.
        paused: Option<bool>,
        /// For the operator alone. Starts it paused for a shadow run, whose deliveries do not count
        /// as missed.
        shadow: Option<bool>,
        ..sending: SendingChanges,
        ..proofs: ProofChanges,
    } -> SecretReply,
    access: Manager, scope: OneCompany,
    example: {"url": "https://example.com/hook", "eventTypes": ["invoice.*"]};

    /// Shows a webhook and its streak.
    GetWebhook { webhook_id: WebhookRef } -> WebhookReply,
    access: Reader, scope: OneCompany, example: {"webhookId": "wh_ID"};

    /// Changes a webhook. What is not given stays as it is.
    UpdateWebhook {
        webhook_id: WebhookRef,
        /// A new URL clears the streak.
        url: Option<String>,
        /// Another of the same kind. It clears the streak.
        destination: Option<GivenDestination>,
        /// An empty name removes it.
        name: Option<Name>,
        /// A string sets a header, and null removes it. Values are never shown again.
        headers: Option<HeaderChanges>,
        /// Replaces the list.
        event_types: Option<EventTypes>,
        /// Null removes it.
        filter: Change<FilterText>,
        /// Replaces the list. Null removes it.
        channels: Change<Channels>,
        /// Replaces all of it. Null removes it.
        metadata: Change<Metadata>,
        /// Null removes it.
        uid: Change<Uid>,
        /// The secret stays, and must suit the new scheme.
        signing: Option<Signing>,
        ..sending: SendingChanges,
        ..proofs: ProofChanges,
    } -> WebhookReply,
    access: Manager, scope: OneCompany,
    example: {"webhookId": "wh_ID", "headers": {"Authorization": "Bearer TOKEN"}};

    /// Holds a webhook's deliveries instead of sending them.
    PauseWebhook { webhook_id: WebhookRef } -> WebhookReply,
    access: Manager, scope: OneCompany, example: {"webhookId": "wh_ID"};

    /// Makes a paused webhook join or leave the shadow run. It stays paused.
    SetShadow { webhook_id: WebhookRef, shadow: bool } -> WebhookReply,
    access: Operator, scope: OneCompany, example: {"webhookId": "wh_ID", "shadow": false};

    /// Ends a suspension, a pause or a shadow run, and clears the streak. Ordered deliveries go
    /// on; others are sent only by catchUp or resendMissed.
    ReactivateWebhook {
        webhook_id: WebhookRef,
        /// True starts a job that resends what was missed. False asks for neither a catch-up nor a
        /// notice.
        resend_missed: Option<bool>,
    } -> Reactivated,
    access: Manager, scope: OneCompany, example: {"webhookId": "wh_ID"};

    /// Deletes a webhook and cancels its unfinished deliveries. Its logs remain until they expire.
    DeleteWebhook { webhook_id: WebhookRef } -> WebhookReply,
    access: Manager, scope: OneCompany, example: {"webhookId": "wh_ID"};

    /// Replaces the secret, for waiting retries too, and shows the new one once.
    RegenerateSecret {
        webhook_id: WebhookRef,
        /// A secret to import. Without it, a new one is made.
        secret: Option<SecretString>,
        /// For how long the old one signs too, such as `24h`; up to `7d`. Without it, every older
        /// one ends at once.
        overlap: Option<Overlap>,
    } -> SecretReply,
    access: Manager, scope: OneCompany, example: {"webhookId": "wh_ID"};

    /// Lists the company's webhooks, oldest first.
    ListWebhooks { ..paging: Paging } -> Page<WebhookView>,
    access: Reader, scope: OneCompany, example: {};
}

request! {
    /// The arguments on pace, order, catch-up and retries, for creating and updating a webhook.
    pub struct SendingChanges {
        /// The most attempts a second. Null removes it.
        per_second: Change<PerSecond>,
        /// The most requests open at once. Null removes it.
        max_in_flight: Change<UpTo<MAX_IN_FLIGHT>>,
        /// After an outage or a pause, resends what was missed.
        catch_up: Option<bool>,
        /// Sends the events of one `orderingKey` one at a time. False releases those that wait.
        ordered: Option<bool>,
        /// Needs `ordered`. Skips a delivery that has a newer one of its key and type behind it.
        latest_only: Option<bool>,
        /// For the operator alone. Waits such as `30s,2m`, in place of the usual ones. Null removes
        /// it.
        retry_schedule: Change<RetrySchedule>,
    }
}

impl SendingChanges {
    pub(super) fn apply(
        &self,
        settings: &mut WebhookSettings,
        services: &Services,
    ) -> Result<(), Refusal> {
        self.check_schedule(services)
            .map_err(|cause| cause.about("retrySchedule"))?;
        self.retry_schedule
            .apply(&mut settings.retry_schedule, Clone::clone);
        self.per_second
            .apply(&mut settings.limits.per_second, |pace| pace.0);
        self.max_in_flight
            .apply(&mut settings.limits.max_in_flight, |most| most.0);
        settings.catch_up = self.catch_up.unwrap_or(settings.catch_up);
        settings.ordered = self.ordered.unwrap_or(settings.ordered);
        let stays_latest_only = settings.latest_only && settings.ordered;
        settings.latest_only = self.latest_only.unwrap_or(stays_latest_only);
        Ok(())
    }

    /// Retries cost the operator, so a company cannot choose them.
    pub(super) fn check_access(&self, caller: &Caller<'_>) -> Result<(), Refusal> {
        match self.retry_schedule {
            Change::Keep => Ok(()),
            _ => caller
                .require(Role::Operator)
                .map_err(|cause| cause.about("retrySchedule")),
        }
    }

    fn check_schedule(&self, services: &Services) -> Result<(), Refusal> {
        let retention = services.settings.retention;
        if let Change::Set(schedule) = &self.retry_schedule
            && schedule.length() > retention
        {
            let retention = humantime::format_duration(retention);
            return Err(invalid!(
                "is longer than the retention, which is {retention}"
            ));
        }
        Ok(())
    }
}
