//! Where the local stack listens, and the environment that points a function there.

use std::net::IpAddr;

use pombo_shared::base::variables::Variables;

use super::{
    engines,
    layout::{ACCOUNT, QUEUES, TABLES},
};

/// Where the local stack differs from a deployed one, unless its user says otherwise.
const LOCAL_DEFAULTS: [(&str, &str); 4] = [
    ("POMBO_ALLOW_HTTP", "true"),
    ("POMBO_ALLOW_NETWORKS", "127.0.0.0/8,::1/128"),
    ("POMBO_MAIL_FROM", "pombo@example.com"),
    ("POMBO_OPERATOR_EMAIL", "operator@example.com"),
];

/// The stack's host, and the port of each of its three servers.
pub(super) struct Endpoints {
    pub(super) host: IpAddr,
    /// The port for SQS, SES, the mailbox and commands.
    pub(super) front: u16,
    pub(super) dynamodb: u16,
    pub(super) portal: u16,
}

impl Endpoints {
    /// The host as a URL writes it.
    pub(super) fn host_name(&self) -> String {
        if self.host.is_ipv6() {
            format!("[{}]", self.host)
        } else {
            self.host.to_string()
        }
    }

    pub(super) fn origin(&self) -> String {
        format!("http://{}:{}", self.host_name(), self.front)
    }

    pub(super) fn portal_url(&self) -> String {
        format!("http://{}:{}", self.host_name(), self.portal)
    }

    /// A function's whole environment: the local defaults, the user's settings over them, and the
    /// tables, queues and endpoints as they are reached at `host`.
    pub(super) fn variables(&self, settings: &Variables, host: &str) -> Variables {
        let origin = format!("http://{host}:{}", self.front);
        let mut all: Variables = LOCAL_DEFAULTS.into_iter().collect();
        all.0.extend(settings.0.clone());

        let mut set = |name: &str, value: String| {
            all.0
                .insert(format!("POMBO_{}", name.to_uppercase()), value)
        };
        for table in TABLES {
            set(&format!("{}_TABLE", table.name), table.name.to_owned());
        }
        for queue in QUEUES {
            let name = queue.name.trim_end_matches(".fifo").replace('-', "_");
            set(&format!("{name}_QUEUE"), queue_url(&origin, queue.name));
        }
        set("PORTAL_URL", self.portal_url());
        set("STACK", "local".to_owned());
        // The embedded SQS refuses a group id on a standard queue.
        set("FAIR_QUEUES", "false".to_owned());
        set(
            "DYNAMODB_ENDPOINT",
            format!("http://{host}:{}", self.dynamodb),
        );
        set("SES_ENDPOINT", format!("{origin}{}", engines::SES_PATH));
        set("SQS_ENDPOINT", origin);
        all
    }
}

pub(super) fn queue_url(origin: &str, name: &str) -> String {
    format!("{origin}/{ACCOUNT}/{name}")
}
