//! The panel's stylesheets, script and images. They need no session.

use std::sync::Arc;

use axum::{
    Router,
    body::Bytes,
    http::header::{CACHE_CONTROL, CONTENT_TYPE},
    routing::{MethodRouter, get},
};
use pombo_shared::{rules::settings::portal::Brand, services::Services};

const CSS: &str = "text/css; charset=utf-8";
const JAVASCRIPT: &str = "text/javascript; charset=utf-8";
const SVG: &str = "image/svg+xml";

const PANEL_CSS: &str = include_str!("../../assets/panel.css");
const PANEL_JS: &str = include_str!("../../assets/panel.js");
const DOT_SVG: &str = include_str!("../../assets/dot.svg");
const POMBO_SVG: &str = include_str!("../../assets/pombo.svg");

/// Adds the routes under `/assets`.
pub(super) fn add_routes(router: Router<Arc<Services>>, brand: &Brand) -> Router<Arc<Services>> {
    router
        .route("/assets/panel.css", asset(CSS, PANEL_CSS))
        .route("/assets/panel.js", asset(JAVASCRIPT, PANEL_JS))
        .route("/assets/brand.css", asset(CSS, brand_css(brand)))
        .route("/assets/dot.svg", asset(SVG, DOT_SVG))
        .route("/assets/pombo.svg", asset(SVG, POMBO_SVG))
}

fn asset(content_type: &'static str, content: impl Into<Bytes>) -> MethodRouter<Arc<Services>> {
    let headers = [
        (CONTENT_TYPE, content_type),
        (CACHE_CONTROL, "public, max-age=600"),
    ];
    get((headers, content.into()))
}

/// The stylesheet that makes the brand's colour the accent. The accent's lightness is bounded for
/// each theme, so that text in it and on it stays readable.
fn brand_css(brand: &Brand) -> String {
    let Some(color) = &brand.color else {
        return String::new();
    };
    let light = format!("oklch(from {color} min(l, 0.48) c h)");
    let dark = format!("oklch(from {color} max(l, 0.76) c h)");
    let accent = format!(":root {{ --accent: light-dark({light}, {dark}); }}");
    format!(
        ":root:not([data-framed]) header {{ border-top: 3px solid {color}; }}\n\
         @supports (color: {light}) {{ {accent} }}\n"
    )
}
