//! Calls into a company's own AWS account. Each is made as the company's role, under its external
//! id, and never with the stack's own credentials, which could reach the stack's own queues.

mod call;
mod messages;
mod sessions;

use std::time::Duration;

use aws_config::SdkConfig;
use aws_sdk_sqs::config::SharedCredentialsProvider;
use quick_cache::sync::Cache;

pub use self::{call::CallError, messages::AwsMessage};
use self::{call::Caller, sessions::SessionSlot};
use crate::{
    base::{refusal::Refusal, time::Clock, variables::Variables},
    invalid,
    rules::webhook::aws_target::{AwsTarget, HomeAccount},
};

/// How many targets' sessions one process keeps.
const KEPT_SESSIONS: usize = 1000;
/// How long one call may take while a person waits for it.
const CHECK_TIMEOUT: Duration = Duration::from_secs(5);

/// The way into companies' accounts. It exists only if the operator has turned that on.
pub struct CompanyAccounts {
    pub(crate) home: HomeAccount,
    own_credentials: SharedCredentialsProvider,
    caller: Caller,
    sessions: Cache<AwsTarget, SessionSlot>,
    clock: Clock,
}

impl CompanyAccounts {
    pub(crate) fn new(
        variables: &Variables,
        aws: &SdkConfig,
        clock: Clock,
    ) -> Result<Self, Refusal> {
        // A queue's URL ends in its account and its name.
        let queue = variables.required("POMBO_EVENTS_QUEUE")?;
        let account = queue.rsplit('/').nth(1);
        let (Some(id), Some(region), Some(own_credentials)) =
            (account, aws.region(), aws.credentials_provider())
        else {
            let cause = invalid!("needs the stack's account, region and credentials");
            return Err(cause.about("POMBO_AWS_DESTINATIONS"));
        };

        let endpoint = variables.get("POMBO_AWS_ENDPOINT").or(aws.endpoint_url());
        Ok(Self {
            home: HomeAccount {
                id: id.to_owned(),
                region: region.to_string(),
            },
            own_credentials,
            caller: Caller::new(endpoint),
            sessions: Cache::new(KEPT_SESSIONS),
            clock,
        })
    }
}
