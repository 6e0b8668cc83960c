//! Gives a report to each member who manages integrations, and mails it if the settings say so.

use futures::future::join_all;
use pombo_shared::{
    aws::{fault::Fault, mailer::Mail, store::notices::OwedKey},
    base::names::{Email, SenderAddress},
    rules::notice::{OwedReport, ReportKind},
    services::{Services, metrics::Metric},
};

use crate::mail;

pub(crate) async fn announce(services: &Services, key: OwedKey) -> Result<(), Fault> {
    let Services {
        store, settings, ..
    } = services;
    let Some(owed) = store
        .notices()
        .owed_report(&key)
        .await?
        .filter(|it| it.due_at <= services.now())
    else {
        return Ok(());
    };
    if !store
        .notices()
        .claim_report(&owed, services.now() + owed.wait_before_next_try())
        .await?
    {
        return Ok(());
    }
    let mut managers = store.members().of_company(&owed.company_id).await?;
    managers.retain(|member| member.manage_integrations);

    let mut recipients = Vec::new();
    for manager in &managers {
        store
            .notices()
            .add_notification(&owed.company_id, &owed.notification_for(&manager.email))
            .await?;
        recipients.push((
            &manager.email,
            manager.language.unwrap_or(settings.language),
        ));
    }
    let goes_to_operator = managers.is_empty();
    if goes_to_operator {
        recipients.push((&settings.operator_email, settings.language));
    }
    let is_mailed = match owed.report.kind() {
        ReportKind::Suspended => true,
        ReportKind::Warning => settings.mails_warnings,
        ReportKind::Missed => settings.mails_missed,
    };
    let Some(from) = settings.mail_from.as_ref().filter(|_| is_mailed) else {
        return store.notices().finish_report(&owed).await;
    };
    recipients.retain(|(email, _)| !owed.mailed.contains(email));

    let (profile, unattended) = (
        store.companies().profile(&owed.company_id).await?,
        goes_to_operator.then_some(&owed.company_id),
    );
    let compose = |language| {
        mail::compose(
            &owed.report,
            language,
            unattended,
            &settings.brand,
            profile.as_ref(),
        )
    };
    let mails = recipients
        .into_iter()
        .map(|(email, language)| send(services, &owed, from, email, compose(language)));
    let sent = join_all(mails)
        .await
        .into_iter()
        .collect::<Result<Vec<bool>, _>>()?;
    if sent.contains(&false) {
        Ok(())
    } else {
        store.notices().finish_report(&owed).await
    }
}

/// False when SES did not take the mail, which a later sweep then tries again.
async fn send(
    services: &Services,
    owed: &OwedReport,
    from: &SenderAddress,
    to: &Email,
    mail: Mail,
) -> Result<bool, Fault> {
    if let Err(fault) = services.mailer.send(from, to, mail).await {
        services.metrics.count(Metric::MailFailed);
        tracing::error!(companyId = %owed.company_id, reportId = owed.report_id, %fault, "mail failed");
        return Ok(false);
    }
    services
        .store
        .notices()
        .note_mailed(owed, to)
        .await
        .map(|()| true)
}
