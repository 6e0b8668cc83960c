//! The address guard: where a company's URL may lead.

use std::{
    net::{IpAddr, Ipv4Addr},
    sync::LazyLock,
};

use ipnet::IpNet;
use url::{Host, Url};

use super::pasted_url;
use crate::{base::refusal::Refusal, reasons};

reasons! {
    pub enum Blocked {
        NotHttps: Invalid => "deve começar com https://", "must start with https://";
        NotPublic { address: IpAddr }: Invalid =>
            "deve ser pública, e {address} não é",
            "must be public, and {address} is not";
    }
}

/// Special-purpose ranges. For IPv6, only those inside `GLOBAL_UNICAST` need listing.
static NOT_PUBLIC: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    [
        "0.0.0.0/8",       // this network
        "10.0.0.0/8",      // private
        "100.64.0.0/10",   // carrier-grade NAT
        "127.0.0.0/8",     // loopback, with Lambda's runtime API
        "169.254.0.0/16",  // link-local, with the metadata services
        "172.16.0.0/12",   // private
        "192.0.0.0/24",    // protocol assignments
        "192.0.2.0/24",    // documentation
        "192.88.99.0/24",  // 6to4 relays
        "192.168.0.0/16",  // private
        "198.18.0.0/15",   // benchmarking
        "198.51.100.0/24", // documentation
        "203.0.113.0/24",  // documentation
        "224.0.0.0/3",     // multicast, reserved and broadcast
        "2001::/23",       // protocol assignments, with Teredo
        "2001:db8::/32",   // documentation
        "2002::/16",       // 6to4, which wraps any IPv4 address
        "3fff::/20",       // documentation
    ]
    .map(network)
    .into()
});
static GLOBAL_UNICAST: LazyLock<IpNet> = LazyLock::new(|| network("2000::/3"));
static NAT64: LazyLock<IpNet> = LazyLock::new(|| network("64:ff9b::/96"));

fn network(text: &str) -> IpNet {
    text.parse()
        .expect("the networks in this file are well formed")
}

/// What the operator allows beside https to a public address.
#[derive(Debug, Clone, Default)]
pub struct AddressPolicy {
    pub allow_http: bool,
    pub allow_networks: Vec<IpNet>,
}

impl AddressPolicy {
    /// Reads a URL that someone wants to save. Names are not resolved, since their answers can
    /// change.
    pub fn parse_url(&self, text: &str) -> Result<Url, Refusal> {
        let url = pasted_url::parse(text)?;
        self.check_url(&url)?;
        Ok(url)
    }

    /// Checks a URL's scheme, and its host if that is an address. It runs again before each
    /// attempt: settings change, and a literal address never meets the resolver.
    pub fn check_url(&self, url: &Url) -> Result<(), Refusal> {
        let is_allowed_http = url.scheme() == "http" && self.allow_http;
        if url.scheme() != "https" && !is_allowed_http {
            return Err(Blocked::NotHttps.into());
        }
        let address = match url.host() {
            Some(Host::Ipv4(address)) => IpAddr::from(address),
            Some(Host::Ipv6(address)) => IpAddr::from(address),
            _ => return Ok(()),
        };
        if self.allows(address) {
            Ok(())
        } else {
            Err(Blocked::NotPublic { address }.into())
        }
    }

    /// Whether an address is public, or in a network that the operator allows.
    pub fn allows(&self, address: IpAddr) -> bool {
        let address = unwrapped(address);
        let within = |networks: &[IpNet]| networks.iter().any(|network| network.contains(&address));
        let is_public =
            !within(&NOT_PUBLIC) && (address.is_ipv4() || GLOBAL_UNICAST.contains(&address));
        is_public || within(&self.allow_networks)
    }
}

/// The IPv4 address that a mapped or NAT64 address reaches. Any other stays as it is.
fn unwrapped(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(v6) if NAT64.contains(&address) => {
            let [.., a, b, c, d] = v6.octets();
            Ipv4Addr::new(a, b, c, d).into()
        }
        _ => address.to_canonical(),
    }
}
