//! An HTTP client that carries a token to one server, which its user has named.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use reqwest::{
    Client,
    header::{AUTHORIZATION, HeaderMap, HeaderValue},
    redirect::Policy,
};
use url::{Host, Url};

const TIMEOUT: Duration = Duration::from_secs(40);

/// Makes the client. `flag` and `variable` say in an error where the URL and the token came from.
pub(super) fn bearer_client(
    (flag, url): (&str, &Url),
    (variable, token): (&str, &str),
) -> Result<Client> {
    let is_plain = url.scheme() == "http" && is_on_this_machine(url);
    ensure!(
        is_plain || url.scheme() == "https",
        "{flag}: must start with https://, since each request carries the key"
    );

    let authorization = HeaderValue::try_from(format!("Bearer {token}"));
    let authorization = authorization.with_context(|| format!("{variable} is not a key"))?;
    let mut http = Client::builder()
        .default_headers(HeaderMap::from_iter([(AUTHORIZATION, authorization)]))
        .timeout(TIMEOUT)
        .redirect(Policy::none());
    // The local stack must work with no root certificates, and behind no proxy.
    if is_plain {
        http = http.no_proxy().tls_certs_only([]);
    }
    Ok(http.build()?)
}

fn is_on_this_machine(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
