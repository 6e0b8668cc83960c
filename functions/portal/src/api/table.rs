//! Which route runs which operation.

use std::sync::LazyLock;

use axum::http::{Method, StatusCode};
use pombo_shared::operations::{
    api_keys::{CreateApiKey, ListApiKeys, RevokeApiKey},
    audit::ListAudit,
    backfill::Backfill,
    command::{Command, Operation},
    deliveries::{GetDelivery, ListDeliveries, ListHeldUpKeys, ResendDelivery, SendTest},
    event_types::ListEventTypes,
    events::{GetEvent, ListEvents},
    jobs::{CancelJob, GetJob, ListJobs},
    members::ListMembers,
    missed::DismissMissed,
    notifications::{ListNotifications, MarkNotificationRead},
    polling::PollWebhook,
    resends::ResendMany,
    routing::PreviewRouting,
    schemas::{Described, Schemas},
    stats::GetStats,
    traces::TraceEvent,
    webhooks::{
        CreateWebhook, DeleteWebhook, GetAwsSetup, GetWebhook, ListWebhooks, PauseWebhook,
        ReactivateWebhook, RegenerateSecret, UpdateWebhook,
    },
};
use serde_json::Value;

/// One method and path of the API.
pub(super) struct Route {
    pub(super) method: Method,
    pub(super) path: &'static str,
    pub(super) command: Command,
    /// A name that is unique among the routes. It is the command's, unless two routes share that.
    pub(super) name: String,
    /// The status of a success.
    pub(super) status: StatusCode,
    /// The argument that `{id}` gives, which is the operation's first.
    pub(super) id: Option<String>,
    /// The name of its body's schema. Without one, a GET has its arguments in the query, and
    /// another method has none.
    pub(super) body: Option<&'static str>,
    /// Gives the schema of its reply, and adds the schemas which that refers to.
    pub(super) reply: fn(&mut Schemas) -> Value,
}

pub(super) static ROUTES: LazyLock<Vec<Route>> = LazyLock::new(|| {
    let [get, post, patch, delete] = [&Method::GET, &Method::POST, &Method::PATCH, &Method::DELETE];
    vec![
        route::<ListWebhooks>(get, "/v1/webhooks"),
        route::<CreateWebhook>(post, "/v1/webhooks")
            .body("NewWebhook")
            .creates(),
        route::<GetWebhook>(get, "/v1/webhooks/{id}"),
        route::<DeleteWebhook>(delete, "/v1/webhooks/{id}"),
        route::<UpdateWebhook>(patch, "/v1/webhooks/{id}").body("WebhookChanges"),
        route::<PauseWebhook>(post, "/v1/webhooks/{id}/pause"),
        route::<ReactivateWebhook>(post, "/v1/webhooks/{id}/reactivate").body("Reactivation"),
        route::<DismissMissed>(post, "/v1/webhooks/{id}/dismiss-missed"),
        route::<RegenerateSecret>(post, "/v1/webhooks/{id}/secret").body("NewSecret"),
        route::<SendTest>(post, "/v1/webhooks/{id}/test")
            .body("TestChoice")
            .queues(),
        route::<PollWebhook>(post, "/v1/webhooks/{id}/poll").body("Poll"),
        route::<ListHeldUpKeys>(get, "/v1/webhooks/{id}/held-up-keys"),
        route::<GetAwsSetup>(get, "/v1/aws-setup"),
        route::<Backfill>(post, "/v1/webhooks/{id}/backfill")
            .body("NewBackfill")
            .queues(),
        route::<PreviewRouting>(post, "/v1/preview-routing").body("RoutingChoice"),
        route::<ListDeliveries>(get, "/v1/deliveries"),
        route::<GetDelivery>(get, "/v1/deliveries/{id}"),
        route::<ResendDelivery>(post, "/v1/deliveries/{id}/resend").queues(),
        route::<ListEvents>(get, "/v1/events"),
        route::<GetEvent>(get, "/v1/events/{id}"),
        route::<TraceEvent>(get, "/v1/events/{id}/trace"),
        // API Gateway decodes a path before Pombo sees it, so an id with one of `/?#%` can only
        // come in the query.
        route::<GetEvent>(get, "/v1/event").named("getEventByQuery"),
        route::<TraceEvent>(get, "/v1/trace").named("traceEventByQuery"),
        route::<GetStats>(get, "/v1/stats"),
        route::<ListJobs>(get, "/v1/jobs"),
        route::<ResendMany>(post, "/v1/jobs")
            .body("NewJob")
            .queues(),
        route::<GetJob>(get, "/v1/jobs/{id}"),
        route::<CancelJob>(post, "/v1/jobs/{id}/cancel"),
        route::<ListEventTypes>(get, "/v1/event-types"),
        route::<ListMembers>(get, "/v1/members"),
        route::<ListNotifications>(get, "/v1/notifications"),
        route::<MarkNotificationRead>(post, "/v1/notifications/{id}/read"),
        route::<ListApiKeys>(get, "/v1/api-keys"),
        route::<CreateApiKey>(post, "/v1/api-keys")
            .body("NewApiKey")
            .creates(),
        route::<RevokeApiKey>(delete, "/v1/api-keys/{id}"),
        route::<ListAudit>(get, "/v1/audit"),
    ]
});

/// A route that has no body and answers 200, until the methods below say otherwise.
fn route<Op: Operation<Reply: Described>>(method: &Method, path: &'static str) -> Route {
    let id = path.contains("{id}").then(|| Op::fields().remove(0).name);
    let command = Command::of::<Op>();
    Route {
        method: method.clone(),
        path,
        name: command.name.clone(),
        command,
        status: StatusCode::OK,
        id,
        body: None,
        reply: Op::Reply::describe,
    }
}

impl Route {
    fn named(self, name: &str) -> Self {
        Self {
            name: name.to_owned(),
            ..self
        }
    }

    fn body(self, schema: &'static str) -> Self {
        Self {
            body: Some(schema),
            ..self
        }
    }

    fn creates(self) -> Self {
        Self {
            status: StatusCode::CREATED,
            ..self
        }
    }

    fn queues(self) -> Self {
        Self {
            status: StatusCode::ACCEPTED,
            ..self
        }
    }
}
