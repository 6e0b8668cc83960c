//! The address guard as a function, with a stub resolver and no HTTP client, so that a bug in it
//! dials nothing.

use std::{net::IpAddr, sync::Arc};

use pombo_deliver::sender::resolver::GuardedResolver;
use pombo_shared::rules::webhook::{address::AddressPolicy, outcome::SendError};

fn addresses(list: &str) -> Vec<IpAddr> {
    list.split_whitespace()
        .map(|address| address.parse().unwrap())
        .collect()
}

fn resolving_to(answer: &str) -> GuardedResolver {
    let answer = addresses(answer);
    GuardedResolver {
        policy: AddressPolicy::default(),
        lookup: Arc::new(move |_| Box::pin(std::future::ready(Ok(answer.clone())))),
    }
}

#[test]
fn both_ends_of_every_special_purpose_range_are_blocked() {
    let blocked = "
        0.0.0.0 0.255.255.255  10.0.0.0 10.255.255.255  100.64.0.0 100.127.255.255
        127.0.0.0 127.255.255.255  169.254.0.0 169.254.100.1 169.254.169.254 169.254.255.255
        172.16.0.0 172.31.255.255  192.0.0.0 192.0.0.255  192.0.2.0 192.0.2.255
        192.88.99.0 192.88.99.255  192.168.0.0 192.168.255.255  198.18.0.0 198.19.255.255
        198.51.100.0 198.51.100.255  203.0.113.0 203.0.113.255  224.0.0.0 239.255.255.255
        240.0.0.0 255.255.255.255  :: ::1  ::7f00:1
        ::ffff:127.0.0.1 ::ffff:169.254.169.254 ::ffff:0:808:808  64:ff9b::a00:1  64:ff9b:1::1
        100:: 100::ffff:ffff:ffff:ffff 100:0:0:1::1  2001:: 2001:2::1 2001:20::1 2001:1ff:ffff::
        2001:db8:: 2001:db8:ffff::  2002:: 2002:7f00:1:: 2002:ffff::  3fff:: 3fff:fff::  5f00::1
        fc00:: fd00:ec2::254 fdff::  fe80:: febf::  fec0::1  ff00:: ff02::1 ffff::";
    for address in addresses(blocked) {
        assert!(
            !AddressPolicy::default().allows(address),
            "{address} is allowed"
        );
    }
}

#[test]
fn the_public_neighbours_of_those_ranges_are_allowed() {
    let public = "
        1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 128.0.0.0
        169.253.255.255 169.255.0.0 172.15.255.255 172.32.0.0 192.0.1.0 192.0.3.0 192.167.255.255
        192.169.0.0 198.17.255.255 198.20.0.0 223.255.255.255 2001:200:: 2001:db7:ffff::
        2001:db9:: 2003:: 2606:4700::1 ::ffff:11.0.0.1 64:ff9b::b00:1";
    for address in addresses(public) {
        assert!(
            AddressPolicy::default().allows(address),
            "{address} is blocked"
        );
    }
}

#[test]
fn a_blocked_literal_is_refused_on_save_in_any_notation() {
    let hosts = [
        "127.1",
        "2130706433",
        "0x7f000001",
        "0177.0.0.1",
        "127.0.0.1.",
        "%31%32%37.0.0.1",
        "①②⑦.0.0.1",
        "0",
        "[::1]",
        "[::ffff:7f00:1]",
    ];
    for host in hosts {
        let refusal = AddressPolicy::default()
            .parse_url(&format!("https://{host}/hook"))
            .unwrap_err();
        assert!(
            refusal.to_string().starts_with("must be public"),
            "{host}: {refusal}"
        );
    }
}

#[test]
fn the_operator_may_allow_http_and_named_networks() {
    let policy = AddressPolicy {
        allow_http: true,
        allow_networks: vec!["10.1.0.0/16".parse().unwrap()],
    };

    assert!(policy.parse_url("http://10.1.2.3/").is_ok());
    assert!(policy.parse_url("http://[::ffff:10.1.2.3]/").is_ok());
    assert!(policy.parse_url("http://10.2.0.1/").is_err());
    assert!(policy.parse_url("ftp://10.1.2.3/").is_err());
    // What was saved under that policy is checked again under today's.
    assert!(
        AddressPolicy::default()
            .check_url(&policy.parse_url("https://10.1.2.3/").unwrap())
            .is_err()
    );
}

#[tokio::test]
async fn a_name_is_judged_by_its_answer_at_sending_not_at_saving() {
    assert!(
        AddressPolicy::default()
            .parse_url("https://shop.test/hook")
            .is_ok()
    );

    assert_eq!(
        resolving_to("11.0.0.1").dialable("shop.test").await,
        Ok(addresses("11.0.0.1"))
    );
    assert_eq!(
        resolving_to("10.0.0.1 ::1").dialable("shop.test").await,
        Err(SendError::Blocked.into())
    );
    assert_eq!(
        resolving_to("").dialable("shop.test").await,
        Err(SendError::Dns.into())
    );
}

#[tokio::test]
async fn only_the_public_part_of_a_mixed_answer_is_dialled() {
    let resolver = resolving_to("169.254.169.254 11.0.0.1 ::ffff:10.0.0.1 2606:4700::1");
    assert_eq!(
        resolver.dialable("shop.test").await,
        Ok(addresses("11.0.0.1 2606:4700::1"))
    );
}
