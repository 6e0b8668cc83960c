//! How the text of a setting is read.

use std::net::IpAddr;

use ipnet::IpNet;

use crate::{
    base::{refusal::Refusal, text::quoted},
    invalid,
};

/// The trimmed items between commas.
pub(super) fn list(text: &str) -> impl Iterator<Item = &str> {
    text.split_terminator(',').map(str::trim)
}

/// Reads a whole number, 1 or more.
pub fn count(text: &str) -> Result<u32, Refusal> {
    text.parse()
        .ok()
        .filter(|count| *count > 0)
        .ok_or_else(|| invalid!("{} must be a whole number, 1 or more", quoted(text)))
}

pub(super) fn switch(text: &str) -> Result<bool, Refusal> {
    text.to_lowercase()
        .parse()
        .map_err(|_| invalid!("{} must be true or false", quoted(text)))
}

/// Reads a list of networks and single addresses, or `none`.
pub(super) fn networks(text: &str) -> Result<Vec<IpNet>, Refusal> {
    let network = |text: &str| {
        text.parse()
            .or_else(|_| text.parse::<IpAddr>().map(IpNet::from))
            .map_err(|_| invalid!("{} is not a network, such as 10.0.0.0/8", quoted(text)))
    };
    list(text)
        .filter(|text| !text.eq_ignore_ascii_case("none"))
        .map(network)
        .collect()
}

/// Reads text that goes in a request's header.
pub(super) fn header_value(text: &str) -> Result<String, Refusal> {
    let is_fit = text.len() <= 256
        && text
            .bytes()
            .all(|byte| byte.is_ascii_graphic() || byte == b' ');
    if is_fit {
        Ok(text.to_owned())
    } else {
        Err(invalid!("must be up to 256 characters of printable ASCII"))
    }
}

/// Reads a number from 0 to 1.
pub(super) fn share(text: &str) -> Result<f64, Refusal> {
    let share = text
        .parse()
        .ok()
        .filter(|share| (0.0..=1.0).contains(share));
    share.ok_or_else(|| invalid!("{} must be a number from 0 to 1, such as 0.2", quoted(text)))
}
