//! A queue, a topic or a bus in a company's own AWS account, and the role through which it is
//! reached.
//!
//! Only ARNs are taken, and never a URL, so a signed request can go to no host but AWS's.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    base::{
        refusal::{Reason, Refusal},
        text::{Quoted, quoted, serde_as_text},
    },
    reasons,
};

/// What the name of a company's role starts with. The stack may assume no other, so a role that
/// trusts the operator's account for another purpose is out of reach.
pub const ROLE_PREFIX: &str = "pombo-";

reasons! {
    pub enum BadTarget {
        NotAResource { arn: Quoted }: Invalid =>
            "{arn} não é o ARN de uma fila SQS, de um tópico SNS ou de um barramento do \
             EventBridge, como arn:aws:sqs:us-east-1:111122223333:pedidos",
            "{arn} is not the ARN of an SQS queue, an SNS topic or an EventBridge bus, such as \
             arn:aws:sqs:us-east-1:111122223333:orders";
        NotARole { arn: Quoted }: Invalid =>
            "{arn} não é o ARN de uma role, como arn:aws:iam::111122223333:role/{ROLE_PREFIX}envio",
            "{arn} is not a role's ARN, such as arn:aws:iam::111122223333:role/{ROLE_PREFIX}sender";
        RoleName: Invalid =>
            "o nome da role deve começar com {ROLE_PREFIX}, sem caminho",
            "the role's name must start with {ROLE_PREFIX}, and have no path";
        OtherPartition { partition: &'static str }: Invalid =>
            "deve estar na partição {partition} da AWS", "must be in AWS's partition {partition}";
        OwnAccount: Invalid =>
            "deve estar na sua própria conta da AWS, e não na do remetente",
            "must be in your own AWS account, and not in the sender's";
        OutsideRolesAccount: Invalid =>
            "deve estar na mesma conta da AWS que a role",
            "must be in the same AWS account as the role";
    }
}

/// Where a webhook sends in its company's account.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AwsTarget {
    #[serde(rename = "arn")]
    pub resource: Resource,
    #[serde(rename = "roleArn")]
    pub role: RoleArn,
    /// A copy of the company's, since deliver reads only the webhook. No argument sets it.
    pub external_id: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Service {
    Sqs,
    Sns,
    Events,
}

/// The ARN of a queue, a topic or a bus.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Resource {
    partition: String,
    pub service: Service,
    pub region: String,
    pub account: String,
    pub name: String,
}

/// The ARN of a role whose name starts with `ROLE_PREFIX`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct RoleArn {
    partition: String,
    account: String,
    name: String,
}

/// The account in which the stack itself runs.
#[derive(Debug, Clone)]
pub struct HomeAccount {
    pub id: String,
    pub region: String,
}

/// The partition that a region is in, and the domain of that partition's endpoints.
pub(crate) fn partition_of(region: &str) -> (&'static str, &'static str) {
    if region.starts_with("cn-") {
        ("aws-cn", "amazonaws.com.cn")
    } else if region.starts_with("us-gov-") {
        ("aws-us-gov", "amazonaws.com")
    } else {
        ("aws", "amazonaws.com")
    }
}

impl HomeAccount {
    /// Refuses a resource that is not a company's own: the stack's queues are in this account.
    pub(crate) fn check_resource(&self, resource: &Resource) -> Result<(), Refusal> {
        let (partition, _) = partition_of(&self.region);
        let (of_its_region, _) = partition_of(&resource.region);
        if resource.partition != partition || of_its_region != partition {
            return Err(BadTarget::OtherPartition { partition }.about("arn"));
        }
        if resource.account == self.id {
            return Err(BadTarget::OwnAccount.about("arn"));
        }
        Ok(())
    }

    /// Refuses a role and a resource through which a company could reach what is not its own.
    pub(crate) fn check_target(&self, resource: &Resource, role: &RoleArn) -> Result<(), Refusal> {
        let (partition, _) = partition_of(&self.region);
        if role.partition != partition {
            return Err(BadTarget::OtherPartition { partition }.about("roleArn"));
        }
        if role.account == self.id {
            return Err(BadTarget::OwnAccount.about("roleArn"));
        }
        self.check_resource(resource)?;
        if resource.account != role.account {
            return Err(BadTarget::OutsideRolesAccount.about("arn"));
        }
        Ok(())
    }

    /// The trust policy for a company's role. It names the account, since a policy that names one
    /// of the stack's roles would break when that is made again.
    pub(crate) fn trust_policy(&self, external_id: &str) -> Value {
        let (partition, _) = partition_of(&self.region);
        policy([json!({
            "Effect": "Allow",
            "Principal": {"AWS": format!("arn:{partition}:iam::{}:root", self.id)},
            "Action": "sts:AssumeRole",
            "Condition": {"StringEquals": {"sts:ExternalId": external_id}},
        })])
    }
}

impl Resource {
    pub fn is_fifo(&self) -> bool {
        self.service != Service::Events && self.name.ends_with(".fifo")
    }

    /// The rights that a company's role needs.
    pub(crate) fn role_policy(&self) -> Value {
        policy([self.sending_statement()])
    }

    /// Narrows a session to this one resource. The keys are for an encrypted one, and the role's
    /// own policy must allow them too.
    pub(crate) fn session_policy(&self) -> Value {
        let keys = json!({
            "Effect": "Allow",
            "Action": ["kms:GenerateDataKey", "kms:Decrypt"],
            "Resource": "*",
        });
        policy([self.sending_statement(), keys])
    }

    fn sending_statement(&self) -> Value {
        let actions: &[&str] = match self.service {
            Service::Sqs => &["sqs:SendMessage"],
            Service::Sns => &["sns:Publish"],
            Service::Events => &["events:PutEvents", "events:DescribeEventBus"],
        };
        json!({"Effect": "Allow", "Action": actions, "Resource": self})
    }
}

fn policy<const COUNT: usize>(statements: [Value; COUNT]) -> Value {
    json!({"Version": "2012-10-17", "Statement": &statements[..]})
}

/// The partition, service, region, account and resource of an ARN.
fn parts_of(arn: &str) -> Option<[&str; 5]> {
    let parts: Vec<&str> = arn.trim().strip_prefix("arn:")?.splitn(6, ':').collect();
    let parts: [&str; 5] = parts.try_into().ok()?;
    let [partition, _, _, account, _] = parts;
    let is_account = account.len() == 12 && account.bytes().all(|byte| byte.is_ascii_digit());
    (is_account && is_name(partition, "-", 16)).then_some(parts)
}

fn is_name(text: &str, punctuation: &str, most_bytes: usize) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || punctuation.contains(c);
    (1..=most_bytes).contains(&text.len()) && text.chars().all(is_allowed)
}

/// Whether it has the form of `us-east-1`. It becomes part of a host name, where anything else
/// could name a host that is not AWS's own.
fn is_region(text: &str) -> bool {
    let is_word = |word: &&str| !word.is_empty() && word.bytes().all(|it| it.is_ascii_lowercase());
    match text.split('-').collect::<Vec<_>>()[..] {
        [area, ref words @ .., number] if (1..=2).contains(&words.len()) => {
            area.len() == 2
                && is_word(&area)
                && words.iter().all(is_word)
                && matches!(number.as_bytes(), [b'1'..=b'9'])
        }
        _ => false,
    }
}

impl FromStr for Resource {
    type Err = Refusal;

    fn from_str(arn: &str) -> Result<Self, Refusal> {
        let read = || {
            let [partition, service, region, account, resource] = parts_of(arn)?;
            let service = service.parse().ok()?;
            let name = match service {
                Service::Events => resource.strip_prefix("event-bus/")?,
                Service::Sqs | Service::Sns => resource,
            };
            (is_region(region) && is_name(name, "._-", 256)).then(|| Self {
                partition: partition.to_owned(),
                service,
                region: region.to_owned(),
                account: account.to_owned(),
                name: name.to_owned(),
            })
        };
        read().ok_or_else(|| BadTarget::NotAResource { arn: quoted(arn) }.into())
    }
}

impl FromStr for RoleArn {
    type Err = Refusal;

    fn from_str(arn: &str) -> Result<Self, Refusal> {
        let malformed = || BadTarget::NotARole { arn: quoted(arn) };
        let Some([partition, "iam", "", account, resource]) = parts_of(arn) else {
            return Err(malformed().into());
        };
        let name = resource.strip_prefix("role/").ok_or_else(malformed)?;
        if !name.starts_with(ROLE_PREFIX) || !is_name(name, "_+=,.@-", 64) {
            return Err(BadTarget::RoleName.into());
        }
        Ok(Self {
            partition: partition.to_owned(),
            account: account.to_owned(),
            name: name.to_owned(),
        })
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            partition,
            service,
            region,
            account,
            name,
        } = self;
        let kind = if *service == Service::Events {
            "event-bus/"
        } else {
            ""
        };
        write!(
            f,
            "arn:{partition}:{service}:{region}:{account}:{kind}{name}"
        )
    }
}

impl fmt::Display for RoleArn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "arn:{}:iam::{}:role/{}",
            self.partition, self.account, self.name
        )
    }
}

serde_as_text!(Resource);
serde_as_text!(RoleArn);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_arn_of_each_service_reads_back() {
        for arn in [
            "arn:aws:sqs:us-east-1:111122223333:orders.fifo",
            "arn:aws-us-gov:sns:us-gov-west-1:111122223333:orders",
            "arn:aws:events:ap-southeast-2:111122223333:event-bus/default",
        ] {
            assert_eq!(
                format!(" {arn}\n").parse::<Resource>().unwrap().to_string(),
                arn
            );
        }
    }

    #[test]
    fn nothing_in_an_arn_can_name_another_host_or_widen_a_policy() {
        for arn in [
            "https://sqs.us-east-1.amazonaws.com/111122223333/orders",
            "arn:aws:sqs:example.com/:111122223333:orders",
            "arn:aws:sqs:s3-us-west-2:111122223333:orders",
            "arn:aws:sqs:compute-1:111122223333:orders",
            "arn:aws:sqs:us-east-1:111122223333:*",
            "arn:aws:sqs:us-east-1:111122223333:../000000000000/events",
            "arn:aws:sns:us-east-1:111122223333:orders:subscription",
            "arn:aws:lambda:us-east-1:111122223333:orders",
        ] {
            assert!(arn.parse::<Resource>().is_err(), "{arn}");
        }
    }
}
