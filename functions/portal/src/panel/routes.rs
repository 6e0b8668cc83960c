//! The panel's addresses.

use std::sync::Arc;

use axum::{
    Router,
    body::Bytes,
    http::header::{CACHE_CONTROL, CONTENT_TYPE},
    middleware::from_fn_with_state,
    response::Redirect,
    routing::{MethodRouter, get, post},
};
use pombo_shared::{rules::settings::portal::Brand, services::Services};

use super::{
    guard::guard,
    pages::{
        api_keys, audit, catalogue, delivery, dismissal, guide, jobs, logs, notifications,
        recovery, secret, sign_in, trace, webhook, webhook_form, webhooks,
    },
    tabs::{Panel, keep_company},
    ui::problem::PageResult,
};
use crate::http::status::BadRequest;

pub(crate) fn routes(services: &Arc<Services>) -> Router<Arc<Services>> {
    let signed_in = Router::new()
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
            get(recovery::offer_test).post(recovery::reactivate),
        )
        .route(
            "/webhooks/{id}/dismiss-missed",
            get(dismissal::confirm).post(dismissal::dismiss),
        )
        .route("/logs", get(logs::search))
        .route("/logs/{id}", get(delivery::show))
        .route("/logs/{id}/resend", post(delivery::resend))
        .route("/trace", get(trace::show))
        .route(
            "/resend",
            get(recovery::offer_resend).post(recovery::resend),
        )
        .route("/jobs", get(jobs::list))
        .route("/jobs/{id}", get(jobs::progress))
        .route("/jobs/{id}/cancel", post(jobs::cancel))
        .route("/notifications", get(notifications::list))
        .route("/notifications/{id}/read", post(notifications::mark_read))
        .route("/events", get(catalogue::list))
        .route("/events/sample", get(catalogue::sample))
        .route("/api-keys", get(api_keys::list).post(api_keys::create))
        .route(
            "/api-keys/{id}/revoke",
            get(api_keys::confirm_revoke).post(api_keys::revoke),
        )
        .route("/guide", get(guide::show))
        .route("/audit", get(audit::list))
        .route("/language", post(sign_in::switch_language))
        .route("/sign-out", post(sign_in::sign_out))
        .fallback(async || -> PageResult { Err(BadRequest::NothingHere.into()) })
        .layer(from_fn_with_state(services.clone(), guard));
    let panel = Panel {
        services: services.clone(),
        pages: signed_in.clone().with_state(services.clone()),
    };
    signed_in
        .layer(from_fn_with_state(panel, keep_company))
        .route(
            "/sign-in/{token}",
            get(sign_in::offer).post(sign_in::sign_in),
        )
        .route(
            "/assets/panel.css",
            asset(
                "text/css; charset=utf-8",
                include_str!("../../assets/panel.css"),
            ),
        )
        .route(
            "/assets/panel.js",
            asset(
                "text/javascript; charset=utf-8",
                include_str!("../../assets/panel.js"),
            ),
        )
        .route(
            "/assets/brand.css",
            asset(
                "text/css; charset=utf-8",
                brand_css(&services.settings.brand),
            ),
        )
        .route(
            "/assets/dot.svg",
            asset("image/svg+xml", include_str!("../../assets/dot.svg")),
        )
        .route(
            "/assets/pombo.svg",
            asset("image/svg+xml", include_str!("../../assets/pombo.svg")),
        )
}

fn asset(content_type: &'static str, content: impl Into<Bytes>) -> MethodRouter<Arc<Services>> {
    get((
        [
            (CONTENT_TYPE, content_type),
            (CACHE_CONTROL, "public, max-age=600"),
        ],
        content.into(),
    ))
}

/// Its lightness is bounded for each theme, so that text in it and on it stays readable.
fn brand_css(brand: &Brand) -> String {
    let rule = |color| {
        let [light, dark] = ["min(l, 0.48)", "max(l, 0.76)"]
            .map(|bound| format!("oklch(from {color} {bound} c h)"));
        let accent = format!(":root {{ --accent: light-dark({light}, {dark}); }}");
        format!(
            "header {{ border-top: 3px solid {color}; }}\n@supports (color: {light}) {{ {accent} }}\n"
        )
    };
    brand.color.iter().map(rule).collect()
}
