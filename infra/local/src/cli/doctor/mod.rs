//! `pombo doctor`: checks a deployed stack from outside. A check that cannot be made is a finding
//! too.

mod account;
mod deployed;
mod destinations;
mod findings;
mod functions;
mod queues;
mod round_trip;

use anyhow::{Result, ensure};
use clap::Args;

use self::{deployed::Deployed, findings::show};
use super::style::counted;

#[derive(Args)]
pub(super) struct Doctor {
    /// The CloudFormation stack, in the region of your usual credentials
    #[arg(long, value_name = "NAME")]
    stack: String,
    /// Also send one event all the way to this URL
    #[arg(long, value_name = "URL")]
    url: Option<String>,
    /// The secret to sign that event with
    #[arg(long, value_name = "S", requires = "url")]
    secret: Option<String>,
}

impl Doctor {
    pub(super) async fn run(self) -> Result<()> {
        let stack = &Deployed::find(super::real_aws(None).await, &self.stack).await?;

        let mut findings = show("The last deployment finished", stack.check_status());
        findings += show("Every function starts", functions::start(stack).await);
        findings += show(
            "The queues' triggers are on",
            functions::triggers(stack).await,
        );
        findings += show("The sweep is scheduled", functions::schedule(stack).await);
        if stack.parameter("SendMail") != "false" {
            findings += show("SES can send from MailFrom", account::sender(stack).await);
            findings += show("SES is out of the sandbox", account::sandbox(stack).await);
        }
        findings += show("Alarms reach someone", account::subscription(stack).await);
        findings += show(
            "The account has enough concurrency",
            account::concurrency(stack).await,
        );
        findings += show(
            "The portal cannot take it all",
            account::portal_limit(stack),
        );
        findings += show(
            "The dead-letter queues are empty",
            queues::dead_letters(stack).await,
        );
        findings += show(
            "The AWS setting matches the rights",
            destinations::aws_setting(stack).await,
        );
        findings += show(
            "Webhooks' certificates and destinations will work",
            destinations::webhooks(stack).await,
        );
        if let Some(url) = &self.url {
            findings += show(
                "An event reaches the URL",
                round_trip::send(stack, url, self.secret.as_deref()).await,
            );
        }

        ensure!(findings == 0, "{}", counted(findings, "finding"));
        Ok(())
    }
}
