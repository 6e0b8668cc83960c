//! `pombo dev`: the local stack, until it is interrupted.

use std::net::{IpAddr, SocketAddr};

use anyhow::{Context, Result, ensure};
use clap::Args;
use pombo_shared::{
    base::{
        ids::CompanyId,
        text::{nearest, printable},
        variables::Variables,
    },
    operations::{
        caller::Caller,
        operator_keys::{CreateOperatorKey, key_of_token},
    },
    rules::settings::DEFAULTS,
};
use serde_json::json;
use tracing_subscriber::prelude::*;
use url::Url;

use super::{
    data_dir::{Addresses, DataDir},
    live_log::LiveLog,
    style::PrintableErrors,
};
use crate::stack::{CONCURRENCY, ORDERED_EVENTS, Stack, StackOptions};

/// The member that the printed panel link signs in as.
const DEVELOPER: &str = "developer@example.com";
/// Variables that are no settings of the stack, but that `listen` and `forward` read.
const OF_OTHER_SUBCOMMANDS: [&str; 2] = ["POMBO_SECRET", "POMBO_API_KEY"];

#[derive(Args)]
pub(super) struct Dev {
    /// The port for SQS, commands and the mailbox; 0 takes a free one
    #[arg(long, value_name = "N", default_value_t = 4780)]
    port: u16,
    /// The address to listen on; change it only to let containers reach the stack
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1")]
    bind: IpAddr,
    #[command(flatten)]
    data_dir: DataDir,
    /// Run only the tables, the queues and the admin function, for use with `sam local`
    #[arg(long)]
    no_workers: bool,
    /// Print the addresses as one JSON line, and log as JSON on standard error
    #[arg(long)]
    json: bool,
    /// Print a link to this company's panel; by default to that of 42, but with --json to none
    #[arg(long, value_name = "ID")]
    company: Option<CompanyId>,
}

impl Dev {
    pub(super) async fn run(self) -> Result<()> {
        self.start_logging();
        // Allow as many open files as we may: this one process has every invocation's sockets.
        rlimit::increase_nofile_limit(u64::MAX)?;
        let _lock = self.data_dir.occupy()?;
        if !self.bind.is_loopback() {
            eprintln!(
                "warning: the local stack has no authentication, \
                 and anyone who reaches {} controls it",
                self.bind
            );
        }

        let mut stack = Stack::start(StackOptions {
            address: SocketAddr::new(self.bind, self.port),
            folder: Some(self.data_dir.path.clone()),
            ..StackOptions::new(self.settings()?)
        })
        .await?;
        let requeued = stack.requeue_unfinished().await?;

        let addresses = self.addresses(&stack).await?;
        self.data_dir.announce(&addresses)?;
        if self.json {
            let mut line = json!(addresses);
            if self.company.is_some() {
                line["panelLink"] = json!(self.panel_link(&stack).await?);
            }
            println!("{line}");
        } else {
            greet(&addresses, &self.panel_link(&stack).await?, requeued)?;
        }

        if !self.no_workers {
            stack.start_workers()?;
        }
        Ok(tokio::signal::ctrl_c().await?)
    }

    /// Makes a sign-in link for the developer, who is first made a member if need be.
    async fn panel_link(&self, stack: &Stack) -> Result<String> {
        let company = self.company.as_ref().map_or("42", CompanyId::as_str);
        let command =
            |name: &str| json!({"command": name, "companyId": company, "email": DEVELOPER});
        let link = || pombo_admin::handle(&stack.services, command("createPortalLink"));

        let mut reply = link().await?;
        if reply["error"]["code"] == "not_found" {
            let mut member = command("putMember");
            member["manageIntegrations"] = json!(true);
            pombo_admin::handle(&stack.services, member).await?;
            reply = link().await?;
        }

        Ok(match reply["url"].as_str() {
            Some(url) => url.to_owned(),
            None => format!("no link: {}", reply["error"]["message"]),
        })
    }

    /// The token for Svix's API, if that is on. It stays the same from run to run, until it is
    /// revoked.
    async fn svix_token(&self, stack: &Stack) -> Result<Option<String>> {
        if stack.svix_url().is_none() {
            return Ok(None);
        }
        if let Ok(kept) = std::fs::read_to_string(self.data_dir.file("svix-token"))
            && key_of_token(&stack.services, &kept).await?.is_some()
        {
            return Ok(Some(kept));
        }

        let operator = Caller::operator(&stack.services, None);
        let made = operator
            .run_with::<CreateOperatorKey>(json!({"name": "pombo dev"}))
            .await?;
        self.data_dir.write("svix-token", &made.key)?;
        Ok(Some(made.key))
    }

    fn start_logging(&self) {
        let log = tracing_subscriber::registry().with(pombo_shared::lambda::logging::filter());
        if self.json {
            log.with(pombo_shared::lambda::logging::json_lines(|| {
                PrintableErrors
            }))
            .init();
        } else {
            log.with(LiveLog).init();
        }
    }

    /// Reads the stack's settings from the environment, and warns of each unknown `POMBO_` name.
    fn settings(&self) -> Result<Variables> {
        let mut settings = Variables::from_environment();

        let is_unknown = |name: &&String| {
            name.starts_with("POMBO_")
                && !OF_OTHER_SUBCOMMANDS.contains(&name.as_str())
                && !is_setting(name)
        };
        for name in settings.0.keys().filter(is_unknown) {
            let (nearest, _) = nearest(name, setting_names()).unwrap_or_default();
            eprintln!(
                "warning: {} is no setting of the local stack, and is ignored; \
                 the nearest is {nearest}",
                printable(name)
            );
        }

        settings.0.retain(|name, _| is_setting(name));
        check_aws_is_emulated(&settings)?;
        if settings.get("POMBO_SEALING_KEY").is_none() {
            settings
                .0
                .insert("POMBO_SEALING_KEY".to_owned(), self.data_dir.sealing_key()?);
        }
        Ok(settings)
    }

    /// Collects the stack's addresses, and writes the file of variables for `sam local`.
    async fn addresses(&self, stack: &Stack) -> Result<Addresses> {
        // SAM gives its containers this name for the machine that runs them.
        let host = if self.bind.is_unspecified() {
            Some("host.docker.internal")
        } else {
            None
        };
        let mut variables = stack.variables(host).0;
        // SAM passes on only the variables that the template names. Without the emulator's address,
        // a function there would call real AWS with the developer's own credentials.
        variables.remove("POMBO_AWS_ENDPOINT");
        variables.insert("POMBO_AWS_DESTINATIONS".to_owned(), "false".to_owned());
        let sam_env = json!({"Parameters": variables});
        let sam_env_file = self
            .data_dir
            .write("sam-env.json", &format!("{sam_env:#}\n"))?;

        Ok(Addresses {
            sqs_endpoint: stack.origin(),
            events_queue_url: stack.queue_url("events"),
            ordered_events_queue_url: stack.queue_url(ORDERED_EVENTS),
            rejected_queue_url: stack.queue_url("rejected"),
            admin_url: stack.admin_url(),
            mailbox_url: stack.mailbox_url(),
            portal_url: stack.portal_url(),
            sam_env_file,
            svix_url: stack.svix_url().map(str::to_owned),
            svix_token: self.svix_token(stack).await?,
        })
    }
}

/// Refuses to send to companies' AWS accounts, unless an emulator stands in for them.
fn check_aws_is_emulated(settings: &Variables) -> Result<()> {
    let is_on = settings
        .get("POMBO_AWS_DESTINATIONS")
        .is_some_and(|it| it.eq_ignore_ascii_case("true"));
    if !is_on {
        return Ok(());
    }

    let endpoint = settings.get("POMBO_AWS_ENDPOINT").context(
        "POMBO_AWS_DESTINATIONS is true, and pombo dev never calls real AWS; set \
         POMBO_AWS_ENDPOINT to an emulator, such as http://127.0.0.1:4566, or turn the setting off",
    )?;
    let is_emulator = Url::parse(endpoint).is_ok_and(|url| {
        let host = url.host_str().unwrap_or_default().trim_end_matches('.');
        let is_of_aws = host.contains(".amazonaws.com") || host.ends_with(".aws");
        matches!(url.scheme(), "http" | "https") && !is_of_aws
    });
    ensure!(
        is_emulator,
        "POMBO_AWS_ENDPOINT: must be an emulator's URL, such as http://127.0.0.1:4566"
    );
    Ok(())
}

/// Prints the addresses for a person to read.
fn greet(addresses: &Addresses, panel_link: &str, requeued: usize) -> Result<()> {
    let rest_api = format!("{}/openapi.json", addresses.portal_url);
    let sam_env_file = addresses.sam_env_file.display().to_string();
    let rows = [
        ("Events queue", Some(&addresses.events_queue_url)),
        ("Ordered queue", Some(&addresses.ordered_events_queue_url)),
        ("Rejected queue", Some(&addresses.rejected_queue_url)),
        ("Commands", Some(&addresses.admin_url)),
        ("Mailbox", Some(&addresses.mailbox_url)),
        ("REST API", Some(&rest_api)),
        ("Svix's API", addresses.svix_url.as_ref()),
        ("Its token", addresses.svix_token.as_ref()),
        ("For sam local", Some(&sam_env_file)),
    ];

    let mut text = "Pombo is running. Press Ctrl-C to stop it.\n\n".to_owned();
    for (label, value) in rows {
        text.extend(value.map(|value| format!("  {label:<16}{value}\n")));
    }
    text += &format!("\nOpen the panel within 15 minutes:\n  {panel_link}\n");
    if requeued > 0 {
        text += &format!("\nUnfinished deliveries and jobs queued again: {requeued}\n");
    }
    super::print(&text)
}

/// The names of all the variables that the local stack reads.
fn setting_names() -> impl Iterator<Item = &'static str> {
    let of_functions = DEFAULTS.iter().map(|(name, _)| *name);
    let of_workers = CONCURRENCY.map(|(_, name, _)| name);
    of_functions
        .chain(of_workers)
        .chain(["POMBO_SEALING_KEY", "POMBO_AWS_ENDPOINT"])
}

fn is_setting(name: &str) -> bool {
    setting_names().any(|setting| setting == name)
}
