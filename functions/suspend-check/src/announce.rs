//! Gives a report to each member who manages integrations, and mails it if the settings say so.

use futures::future::join_all;
use pombo_shared::{
    aws::{fault::Fault, mailer::Mail, store::notices::OwedKey},
    base::{
        language::Language,
        names::{Email, SenderAddress},
    },
    rules::{
        notice::{OwedReport, ReportKind},
        settings::Settings,
    },
    services::{Services, metrics::Metric},
};

use crate::mail;

/// What became of one mail.
#[derive(PartialEq)]
enum Mailing {
    Sent,
    /// SES did not take it. The report stays owed, and a later sweep tries again.
    Failed,
}

/// Gives one owed report to everyone who should get it, and then forgets it.
pub(crate) async fn announce(services: &Services, key: OwedKey) -> Result<(), Fault> {
    let Services {
        store, settings, ..
    } = services;
    let Some(owed) = claim(services, &key).await? else {
        return Ok(());
    };
    let company = &owed.company_id;

    let mut managers = store.members().of_company(company).await?;
    managers.retain(|member| member.manage_integrations);
    for manager in &managers {
        let notification = owed.notification_for(&manager.email);
        store
            .notices()
            .add_notification(company, &notification)
            .await?;
    }

    let Some(from) = sender_for(owed.report.kind(), settings) else {
        return store.notices().finish_report(&owed).await;
    };

    let mut recipients: Vec<(&Email, Language)> = Vec::new();
    for manager in &managers {
        let language = manager.language.unwrap_or(settings.language);
        recipients.push((&manager.email, language));
    }
    let mut unattended = None;
    if managers.is_empty() {
        recipients.push((&settings.operator_email, settings.language));
        unattended = Some(company);
    }
    // An earlier sweep may have reached some of them.
    recipients.retain(|(email, _)| !owed.mailed.contains(email));

    let profile = store.companies().profile(company).await?;
    let mut sends = Vec::new();
    for (email, language) in recipients {
        let mail = mail::compose(
            &owed.report,
            language,
            unattended,
            &settings.brand,
            profile.as_ref(),
        );
        sends.push(send(services, &owed, from, email, mail));
    }
    let results = join_all(sends).await;
    let mailings: Vec<Mailing> = results.into_iter().collect::<Result<_, _>>()?;

    if mailings.contains(&Mailing::Failed) {
        return Ok(());
    }
    store.notices().finish_report(&owed).await
}

/// Reads the report and keeps other sweeps off it. `None` if it is gone, is not due, or another
/// sweep came first.
async fn claim(services: &Services, key: &OwedKey) -> Result<Option<OwedReport>, Fault> {
    let notices = services.store.notices();
    let Some(owed) = notices.owed_report(key).await? else {
        return Ok(None);
    };
    if owed.due_at > services.now() {
        return Ok(None);
    }

    let next_try = services.now() + owed.wait_before_next_try();
    if notices.claim_report(&owed, next_try).await? {
        Ok(Some(owed))
    } else {
        Ok(None)
    }
}

/// The address to mail this kind of report from. `None` if the settings say not to mail it.
fn sender_for(kind: ReportKind, settings: &Settings) -> Option<&SenderAddress> {
    let is_mailed = match kind {
        ReportKind::Suspended => true,
        ReportKind::Warning => settings.mails_warnings,
        ReportKind::Missed => settings.mails_missed,
    };
    if is_mailed {
        settings.mail_from.as_ref()
    } else {
        None
    }
}

/// Sends one mail, and notes on the report that this recipient has it.
async fn send(
    services: &Services,
    owed: &OwedReport,
    from: &SenderAddress,
    to: &Email,
    mail: Mail,
) -> Result<Mailing, Fault> {
    if let Err(fault) = services.mailer.send(from, to, mail).await {
        services.metrics.count(Metric::MailFailed);
        tracing::error!(
            companyId = %owed.company_id,
            reportId = owed.report_id,
            %fault,
            "mail failed"
        );
        return Ok(Mailing::Failed);
    }
    services.store.notices().note_mailed(owed, to).await?;
    Ok(Mailing::Sent)
}
