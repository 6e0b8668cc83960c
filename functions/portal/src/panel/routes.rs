//! The panel's addresses.

use std::sync::Arc;

use axum::{
    Router,
    middleware::from_fn_with_state,
    response::Redirect,
    routing::{get, post},
};
use pombo_shared::services::Services;

use super::{
    assets,
    guard::guard,
    pages::{
        api_keys, audit, aws_setup, backfill, catalogue, delivery, dismissal, events, guide, jobs,
        language, logs, notifications, reactivation, resend, secret, sign_in, trace, webhook,
        webhook_form, webhooks,
    },
    tabs::{Panel, keep_company},
    ui::problem::PageResult,
};
use crate::http::status::BadRequest;

/// The pages behind the guard, and the sign-in page and the assets, which need no session.
pub(crate) fn routes(services: &Arc<Services>) -> Router<Arc<Services>> {
    let guarded = pages().layer(from_fn_with_state(services.clone(), guard));
    let panel = Panel {
        services: services.clone(),
        pages: guarded.clone().with_state(services.clone()),
    };

    // A layer wraps only the routes that were added before it.
    let router = guarded
        .layer(from_fn_with_state(panel, keep_company))
        .route(
            "/sign-in/{token}",
            get(sign_in::offer).post(sign_in::sign_in),
        );
    assets::add_routes(router, &services.settings.brand)
}

/// The pages of someone who is signed in.
fn pages() -> Router<Arc<Services>> {
    Router::new()
        .route("/", get(Redirect::to("/webhooks")))
        .route("/webhooks", get(webhooks::list))
        .route(
            "/webhooks/new",
            get(webhook_form::blank).post(webhook_form::create),
        )
        .route("/webhooks/{id}", get(webhook::show))
        .route(
            "/webhooks/{id}/edit",
            get(webhook_form::filled).post(webhook_form::update),
        )
        .route("/webhooks/{id}/test", post(webhooks::test))
        .route("/webhooks/{id}/pause", post(webhooks::pause))
        .route(
            "/webhooks/{id}/delete",
            get(webhooks::confirm_delete).post(webhooks::delete),
        )
        .route(
            "/webhooks/{id}/secret",
            get(secret::confirm).post(secret::regenerate),
        )
        .route(
            "/webhooks/{id}/reactivate",
            get(reactivation::offer).post(reactivation::reactivate),
        )
        .route(
            "/webhooks/{id}/dismiss-missed",
            get(dismissal::confirm).post(dismissal::dismiss),
        )
        .route(
            "/webhooks/{id}/backfill",
            get(backfill::offer).post(backfill::start),
        )
        .route("/webhooks/{id}/aws-setup", get(aws_setup::show))
        .route(
            "/webhooks/{id}/poll-key",
            post(api_keys::create_for_polling),
        )
        .route("/logs", get(logs::search))
        .route("/logs/{id}", get(delivery::show))
        .route("/logs/{id}/body", get(delivery::body))
        .route("/logs/{id}/resend", post(delivery::resend))
        .route("/trace", get(trace::show))
        .route("/resend", get(resend::offer).post(resend::start))
        .route("/jobs", get(jobs::list))
        .route("/jobs/{id}", get(jobs::progress))
        .route("/jobs/{id}/cancel", post(jobs::cancel))
        .route("/notifications", get(notifications::list))
        .route("/notifications/{id}/read", post(notifications::mark_read))
        .route("/events", get(events::search))
        .route("/events/body", get(trace::body))
        .route("/event-types", get(catalogue::list))
        .route("/event-types/sample", get(catalogue::sample))
        // An earlier release had the samples here, and links to them may remain.
        .route("/events/sample", get(catalogue::sample))
        .route("/api-keys", get(api_keys::list).post(api_keys::create))
        .route(
            "/api-keys/{id}/revoke",
            get(api_keys::confirm_revoke).post(api_keys::revoke),
        )
        .route("/guide", get(guide::show))
        .route("/audit", get(audit::list))
        .route("/language", post(language::switch))
        .route("/sign-out", post(sign_in::sign_out))
        .fallback(async || -> PageResult { Err(BadRequest::NothingHere.into()) })
}
