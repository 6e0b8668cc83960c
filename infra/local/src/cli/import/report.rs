//! Says what an import did, or on a dry run what it would do.

use anyhow::Result;

use super::{
    Import,
    plan::{Action, Step},
};
use crate::cli::{print, style::counted};

/// How many lines needed each kind of action.
#[derive(Default)]
struct Counts {
    members: usize,
    companies: usize,
    created: usize,
    updated: usize,
    activated: usize,
    left_paused: usize,
    untouched: usize,
}

impl Import {
    /// Prints a line for each step that needs a remark, and then the totals.
    pub(super) fn report(&self, plan: &[Vec<Step>]) -> Result<()> {
        let mut counts = Counts::default();
        for Step { line, action } in plan.iter().flatten() {
            counts.add(action);
            if let Some(remark) = self.remark_on(action) {
                print(&format!("{}: {remark}", line.place))?;
            }
        }

        if self.activate {
            print(&self.summary_of_activation(&counts))
        } else {
            print(&self.summary(&counts))
        }
    }

    fn remark_on(&self, action: &Action) -> Option<String> {
        match action {
            Action::Update { differences, .. } => {
                let verb = if self.dry_run {
                    "would update"
                } else {
                    "updated"
                };
                Some(format!("{verb} {}", differences.join(", ")))
            }
            Action::Pause { .. } if self.dry_run => Some("would pause it".to_owned()),
            Action::Pause { .. } => Some("paused".to_owned()),
            Action::LeaveOutOfShadowRun => Some(
                "has an ordinary pause, so what it holds is missed; \
                 setShadow adds it to the shadow run"
                    .to_owned(),
            ),
            _ => None,
        }
    }

    fn summary_of_activation(&self, counts: &Counts) -> String {
        let verb = if self.dry_run {
            "Would activate"
        } else {
            "Activated"
        };
        let activated = counted(counts.activated, "webhook");
        let untouched = match counts.untouched {
            0 => String::new(),
            some => format!("; {some} not paused"),
        };
        let left_paused = match counts.left_paused {
            0 => String::new(),
            some if self.from_svix.is_some() => format!("; {some} left paused"),
            some => format!("; {some} left paused, as the file says"),
        };
        format!("{verb} {activated}{untouched}{left_paused}")
    }

    fn summary(&self, counts: &Counts) -> String {
        let (create, update) = if self.dry_run {
            ("Would create", "update")
        } else {
            ("Created", "updated")
        };
        let created = counted(counts.created, "webhook");
        let updated = match counts.updated {
            0 => String::new(),
            some => format!(", {update} {some}"),
        };
        let members = counted(counts.members, "member");
        let untouched = counts.untouched;
        let companies = match counts.companies {
            0 => String::new(),
            1 => "1 company and ".to_owned(),
            some => format!("{some} companies and "),
        };
        format!(
            "{create} {created}{updated} and put {companies}{members}; {untouched} there already"
        )
    }
}

impl Counts {
    fn add(&mut self, action: &Action) {
        match action {
            Action::PutMember => self.members += 1,
            Action::PutCompany => self.companies += 1,
            Action::Pause { .. } => {}
            Action::Create => self.created += 1,
            Action::Update { .. } => self.updated += 1,
            Action::Activate { .. } => self.activated += 1,
            Action::LeavePaused { .. } => self.left_paused += 1,
            Action::Leave | Action::LeaveOutOfShadowRun => self.untouched += 1,
        }
    }
}
