//! Whether a page stands in a frame, and in which colours.

use axum::http::HeaderMap;
use pombo_shared::rules::account::access::Theme;

use super::cookies::Cookies;

/// Where the browser says that it will show the page.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Destination {
    Frame,
    /// Anything but a frame.
    Tab,
    /// The client does not say.
    Unknown,
}

impl Destination {
    pub(crate) fn of(headers: &HeaderMap) -> Self {
        match headers.get("sec-fetch-dest") {
            Some(destination) if destination == "iframe" => Self::Frame,
            Some(_) => Self::Tab,
            None => Self::Unknown,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Appearance {
    pub(crate) is_framed: bool,
    /// The theme that the link asked for.
    pub(crate) asked_theme: Option<Theme>,
}

impl Appearance {
    /// Goes by the request and not by the link, since a frame's link may be opened in a tab.
    pub(crate) fn of(headers: &HeaderMap, cookies: &Cookies, asked_theme: Option<Theme>) -> Self {
        let is_framed = match Destination::of(headers) {
            Destination::Frame => true,
            Destination::Tab => false,
            Destination::Unknown => cookies.is_framed(),
        };
        Self {
            is_framed,
            asked_theme,
        }
    }

    /// A frame is light by default, because the page around it need not follow the browser.
    pub(crate) fn theme(self) -> Theme {
        match self.asked_theme {
            Some(theme) => theme,
            None if self.is_framed => Theme::Light,
            None => Theme::Auto,
        }
    }
}
