//! Which commands the caller may run. IAM can grant each alias of the function separately, so the
//! alias that was invoked decides.

use pombo_shared::{
    base::{
        refusal::Refusal,
        text::{Quoted, quoted},
    },
    operations::{caller::Role, command::Command},
    reasons,
};

/// What the alias `links` allows.
const LINKS_COMMANDS: [&str; 5] = [
    "help",
    "putMember",
    "removeMember",
    "listMembers",
    "createPortalLink",
];

/// What the alias `read` allows, beside all that a read-only key may do. `previewDelivery` is not
/// here, since it gives a valid signature.
const READ_COMMANDS: [&str; 13] = [
    "help",
    "checkEvents",
    "checkCommands",
    "checkEventTypes",
    "listRegisteredTypes",
    "getStatus",
    "getCompany",
    "listCompanies",
    "listOperatorKeys",
    "listSuspended",
    "listFailing",
    "listMissed",
    "listRejected",
];

reasons! {
    enum Denied {
        Command { alias: Quoted, command: String }: Forbidden =>
            "o alias {alias} não permite {command}",
            "the alias {alias} does not allow {command}";
    }
}

/// How the function was invoked.
#[derive(Clone, Copy)]
pub(crate) enum Permission<'a> {
    /// With no alias, which allows every command.
    Operator,
    Alias(&'a str),
}

impl<'a> Permission<'a> {
    /// Reads the alias from `arn:aws:lambda:REGION:ACCOUNT:function:NAME:QUALIFIER`. A qualifier
    /// that is a version is no alias.
    pub(crate) fn of(function_arn: &'a str) -> Self {
        let Some(qualifier) = function_arn.split(':').nth(7) else {
            return Self::Operator;
        };
        let is_version = qualifier == "$LATEST" || qualifier.parse::<u64>().is_ok();
        if is_version {
            Self::Operator
        } else {
            Self::Alias(qualifier)
        }
    }

    /// Refuses a command that the alias does not allow. An unknown alias allows none.
    pub(crate) fn require(self, command: &Command) -> Result<(), Refusal> {
        let Self::Alias(alias) = self else {
            return Ok(());
        };
        let name = command.name.as_str();
        let is_allowed = match alias {
            "links" => LINKS_COMMANDS.contains(&name),
            "read" => command.access == Role::Reader || READ_COMMANDS.contains(&name),
            _ => false,
        };
        if is_allowed {
            return Ok(());
        }

        let denied = Denied::Command {
            alias: quoted(alias),
            command: name.to_owned(),
        };
        Err(denied.into())
    }
}
