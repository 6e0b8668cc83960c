//! Assumes companies' roles, and keeps the sessions.

use std::{sync::Arc, time::Duration};

use aws_sdk_sqs::config::{Credentials, ProvideCredentials};
use tokio::sync::Mutex;

use super::{
    CHECK_TIMEOUT, CompanyAccounts,
    call::{Answer, Call, CallError, xml_text},
};
use crate::{
    aws::fault::Fault,
    base::{ids::unique, time::Time},
    rules::webhook::{aws_target::AwsTarget, outcome::SendError},
};

/// The shortest that STS gives. A company that withdraws its trust is then soon heeded.
const SESSION_SECONDS: &str = "900";
const SESSION_KEPT_FOR: Duration = Duration::from_mins(10);
/// How long a refusal is kept. All companies share the account's quota of calls to STS, and one
/// with a broken role and a backlog must not use it up.
const REFUSAL_KEPT_FOR: Duration = Duration::from_secs(10);

/// What STS last said for a target, and until when that holds.
pub(super) type SessionSlot = Arc<Mutex<Option<(Result<Credentials, CallError>, Time)>>>;

impl CompanyAccounts {
    /// A session of the target's role. With `afresh`, STS is asked whatever it last said.
    pub(super) async fn session(
        &self,
        target: &AwsTarget,
        afresh: bool,
    ) -> Result<Credentials, CallError> {
        let new_slot = || Ok::<_, Fault>(SessionSlot::default());
        let slot = self.sessions.get_or_insert_with(target, new_slot)?;
        // The lock is held across the call, so that attempts at one time share it.
        let mut kept = slot.lock().await;
        let now = (self.clock)();
        if let Some((answer, until)) = &*kept
            && now < *until
            && !afresh
        {
            return answer.clone();
        }

        let answer = self.assume(target, &target.external_id).await;
        *kept = match &answer {
            Ok(_) => Some((answer.clone(), now + SESSION_KEPT_FOR)),
            Err(CallError::Company { .. }) => Some((answer.clone(), now + REFUSAL_KEPT_FOR)),
            Err(CallError::Own(_)) => None,
        };
        answer
    }

    /// Whether the role also lets in another external id. Any company could then name it.
    pub(crate) async fn takes_any_external_id(&self, target: &AwsTarget) -> Result<bool, Fault> {
        match self.assume(target, &unique("wrong")).await {
            Ok(_) => Ok(true),
            Err(CallError::Company { code, .. }) if code.as_deref() == Some("AccessDenied") => {
                Ok(false)
            }
            Err(CallError::Company { code, .. }) => Err(sts_fault(code.unwrap_or_default())),
            Err(CallError::Own(fault)) => Err(fault),
        }
    }

    async fn assume(
        &self,
        target: &AwsTarget,
        external_id: &str,
    ) -> Result<Credentials, CallError> {
        let own = self.own_credentials.provide_credentials().await;
        let own = own.map_err(|error| Fault::aws("reading credentials", &error))?;
        let fields = [
            ("Action", "AssumeRole"),
            ("Version", "2011-06-15"),
            ("RoleArn", &target.role.to_string()),
            ("RoleSessionName", "webhooks"),
            ("ExternalId", external_id),
            ("DurationSeconds", SESSION_SECONDS),
            ("Policy", &target.resource.session_policy().to_string()),
        ];
        // The stack's own region gives sessions that work in every region.
        let call = Call::form("sts", &self.home.region, &fields);

        match self.caller.call(call, own, CHECK_TIMEOUT).await? {
            Answer::Success(xml) => {
                Ok(credentials_in(&xml).ok_or_else(|| sts_fault("no session"))?)
            }
            Answer::Error { code, .. } if is_the_companys_doing(&code) => Err(CallError::Company {
                error: SendError::AwsRole,
                code: Some(code.trim_end_matches("Exception").to_owned()),
            }),
            Answer::Error { code, .. } => Err(sts_fault(code).into()),
            Answer::None { .. } => Err(sts_fault("no answer").into()),
        }
    }
}

/// Any other error of STS, such as a throttle, is the stack's own.
fn is_the_companys_doing(code: &str) -> bool {
    code.starts_with("AccessDenied") || code.starts_with("RegionDisabled")
}

fn sts_fault(cause: impl Into<String>) -> Fault {
    Fault::Aws {
        call: "AssumeRole",
        cause: cause.into(),
    }
}

fn credentials_in(xml: &str) -> Option<Credentials> {
    Some(Credentials::new(
        xml_text(xml, "AccessKeyId")?,
        xml_text(xml, "SecretAccessKey")?,
        Some(xml_text(xml, "SessionToken")?),
        None,
        "a company's role",
    ))
}
