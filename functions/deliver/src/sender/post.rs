//! What the sender is asked to send.

use pombo_shared::{base::ids::CompanyId, rules::delivery::request::RequestHeaders};
use tokio::time::Instant;
use url::Url;

use super::own_tls::OwnTls;

/// A signed request, ready to send.
pub struct Post {
    pub url: Url,
    pub headers: RequestHeaders,
    pub body: String,
    /// The webhook's own TLS settings, if it has any.
    pub tls: Option<OwnTls>,
    /// The company whose kept connections it may use. It is sent a second time if one of those
    /// fails it. With `None` it has a connection of its own, and is sent once.
    pub shares_connections_of: Option<CompanyId>,
    /// When it has failed, if no status has come.
    pub deadline: Instant,
    /// How much of the reply's body to read.
    pub reply_bytes: usize,
}
