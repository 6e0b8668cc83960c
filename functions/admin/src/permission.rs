//! What the caller may do. IAM tells aliases apart, so the alias that was invoked says it.

use pombo_shared::{
    base::{
        refusal::Refusal,
        text::{Quoted, quoted},
    },
    operations::{caller::Role, command::Command},
    reasons,
};

const OF_LINKS: [&str; 5] = [
    "help",
    "putMember",
    "removeMember",
    "listMembers",
    "createPortalLink",
];
/// Beside all that a read-only key may do. `previewDelivery` is not here, since it gives a valid signature.
const OF_READ: [&str; 8] = [
    "help",
    "checkEvents",
    "checkCommands",
    "listCompanies",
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

/// The alias, if there is one.
#[derive(Clone, Copy)]
pub(crate) struct Permission<'a>(pub(crate) Option<&'a str>);

impl<'a> Permission<'a> {
    pub(crate) fn of(function_arn: &'a str) -> Self {
        let is_version =
            |qualifier: &str| qualifier == "$LATEST" || qualifier.parse::<u64>().is_ok();
        Self(
            function_arn
                .split(':')
                .nth(7)
                .filter(|qualifier| !is_version(qualifier)),
        )
    }

    pub(crate) fn require(self, command: &Command) -> Result<(), Refusal> {
        match self.0 {
            None => Ok(()),
            Some("links") if OF_LINKS.contains(&command.name.as_str()) => Ok(()),
            Some("read")
                if command.access == Role::Reader || OF_READ.contains(&command.name.as_str()) =>
            {
                Ok(())
            }
            Some(alias) => Err(Denied::Command {
                alias: quoted(alias),
                command: command.name.clone(),
            }
            .into()),
        }
    }
}
