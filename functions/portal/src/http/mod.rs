//! What the API and the panel share.

pub(crate) mod path_id;
pub(crate) mod request_limit;
pub(crate) mod security;
pub(crate) mod slashes;
pub(crate) mod status;
pub(crate) mod url_encoded;

/// The largest body of an API call or a form.
pub(crate) const MAX_BODY_BYTES: usize = 64 * 1024;
