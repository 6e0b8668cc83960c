//! The lists of attempts. Pombo keeps attempts inside their deliveries, so they are listed by
//! message, newest first, and then by attempt.

use std::collections::HashMap;

use pombo_shared::{
    base::{
        ids::{CompanyId, DeliveryId, WebhookId},
        refusal::Refusal,
    },
    invalid,
    operations::{
        deliveries::{ListDeliveries, cursor_at},
        error::Result,
        page::Page,
        views::{AttemptView, DeliveryView},
    },
    rules::delivery::attempt::Trigger,
};
use serde_json::{Value, json};

use super::{applications, endpoint_fields::id_of, endpoints, log_search::LogSearch, messages};
use crate::{
    call::{Call, joined},
    input::{Fields, Input},
    pages::{self, MAX_READS, Wanted},
    reply::Reply,
};

/// Svix's statuses, in the order of their numbers. An attempt that is on record has ended, so it
/// is a success or a fail.
const STATUSES: [&str; 5] = ["success", "pending", "fail", "sending", "canceled"];
const SUCCESS: usize = 0;
const FAIL: usize = 2;

const ID_START: &str = "atmpt_";

/// What a request asks of the list.
struct AttemptSearch {
    wanted: Wanted,
    log: LogSearch,
    status: Option<usize>,
    /// 200 for any 2xx, and 0 for an attempt that got no reply.
    status_code_class: Option<usize>,
    with_content: Option<bool>,
}

pub(crate) async fn of_endpoint(
    call: &Call<'_>,
    app: &str,
    id: &str,
    mut input: Input,
) -> Result<Reply> {
    let search = AttemptSearch::read(&mut input.query)?;
    input.end()?;

    let company = applications::find(call, app).await?.id;
    let webhook = endpoints::find(call, &company, id).await?;
    let endpoint_ids = HashMap::from([(webhook.id.clone(), id_of(&webhook))]);
    search
        .list(
            call,
            &company,
            json!({"webhookId": webhook.id}),
            &endpoint_ids,
        )
        .await
}

pub(crate) async fn of_message(
    call: &Call<'_>,
    app: &str,
    id: &str,
    mut input: Input,
) -> Result<Reply> {
    let search = AttemptSearch::read(&mut input.query)?;
    let endpoint: Option<String> = input.query.take("endpoint_id")?;
    input.end()?;

    let company = applications::find(call, app).await?.id;
    let message = messages::find(call, &company, id).await?;
    let webhooks = endpoints::all(call, &company).await?;
    let endpoint_ids = webhooks
        .iter()
        .map(|it| (it.id.clone(), id_of(it)))
        .collect();
    let arguments = json!({"eventId": message.id, "webhookId": endpoint});
    search.list(call, &company, arguments, &endpoint_ids).await
}

impl AttemptSearch {
    fn read(query: &mut Fields) -> Result<Self, Refusal> {
        // It only asks for a status that no attempt here has.
        query.take::<Option<bool>>("expanded_statuses")?;
        Ok(Self {
            wanted: Wanted::of(query)?,
            log: LogSearch::read(query)?,
            status: take_one_of(query, "status", &[0, 1, 2, 3, 4])?,
            status_code_class: take_one_of(
                query,
                "status_code_class",
                &[0, 100, 200, 300, 400, 500],
            )?,
            with_content: query.take("with_content")?,
        })
    }

    /// Lists the attempts of the deliveries that `arguments` find.
    ///
    /// A page may end inside a delivery, and its iterator is then its last attempt's id. One that
    /// ends because its reads are spent has the cursor of the deliveries.
    async fn list(
        &self,
        call: &Call<'_>,
        company: &CompanyId,
        arguments: Value,
        endpoint_ids: &HashMap<WebhookId, String>,
    ) -> Result<Reply> {
        let arguments = joined(arguments, &self.log.arguments);
        let last_shown = self.wanted.iterator.as_deref().and_then(parts_of_id);
        let mut page = Page {
            items: Vec::new(),
            cursor: match &last_shown {
                Some((delivery, _)) => Some(cursor_at(delivery)),
                None => self.wanted.iterator.clone(),
            },
        };

        for _ in 0..MAX_READS {
            let paging = json!({"limit": self.wanted.limit.clamp(50, 200), "cursor": page.cursor});
            let deliveries = call
                .run::<ListDeliveries>(company, joined(paging, &arguments))
                .await?;
            for delivery in &deliveries.items {
                for attempt in delivery.attempts.iter().rev() {
                    let was_shown = |(id, number): &(DeliveryId, u32)| {
                        *id == delivery.id && attempt.number >= *number
                    };
                    if self.takes(delivery, attempt) && !last_shown.as_ref().is_some_and(was_shown)
                    {
                        page.items.push(self.shown(delivery, attempt, endpoint_ids));
                    }
                }
            }
            page.cursor = deliveries.cursor;
            if page.cursor.is_none() || page.items.len() > self.wanted.limit {
                break;
            }
        }

        if page.items.len() > self.wanted.limit {
            page.items.truncate(self.wanted.limit);
            let last_id = page.items.last().and_then(|last| last["id"].as_str());
            page.cursor = last_id.map(str::to_owned);
        }
        Ok(pages::reply(page, |attempt| attempt))
    }

    fn takes(&self, delivery: &DeliveryView, attempt: &AttemptView) -> bool {
        let class = usize::from(attempt.status_code.unwrap_or(0)) / 100 * 100;
        self.log.takes(&delivery.event_type)
            && self
                .status
                .is_none_or(|status| status == status_of(attempt))
            && self.status_code_class.is_none_or(|wanted| wanted == class)
    }

    /// A deleted webhook is not among the `endpoint_ids`, and keeps Pombo's id.
    fn shown(
        &self,
        delivery: &DeliveryView,
        attempt: &AttemptView,
        endpoint_ids: &HashMap<WebhookId, String>,
    ) -> Value {
        let endpoint_id = endpoint_ids.get(&delivery.webhook_id).map(String::as_str);
        let error = attempt.error.as_ref().map(|error| error.message);
        let response = attempt.response.as_deref().or(error);
        let status = status_of(attempt);
        json!({
            "id": format!("{ID_START}{}_{}", delivery.id, attempt.number),
            "msgId": delivery.event_id,
            "endpointId": endpoint_id.unwrap_or(delivery.webhook_id.as_str()),
            "url": attempt.url,
            "response": response.filter(|_| self.with_content != Some(false)).unwrap_or_default(),
            "responseStatusCode": attempt.status_code.unwrap_or(0),
            "responseDurationMs": attempt.duration_ms,
            "status": status,
            "statusText": STATUSES[status],
            "triggerType": u8::from(attempt.trigger != Trigger::Schedule),
            "timestamp": attempt.started_at,
        })
    }
}

/// An attempt with neither a status code nor an error was taken by a poller or by AWS.
fn status_of(attempt: &AttemptView) -> usize {
    let has_bad_status = attempt
        .status_code
        .is_some_and(|code| !(200..300).contains(&code));
    if has_bad_status || attempt.error.is_some() {
        FAIL
    } else {
        SUCCESS
    }
}

/// The delivery and the number in an attempt's id.
fn parts_of_id(id: &str) -> Option<(DeliveryId, u32)> {
    let (delivery, number) = id.strip_prefix(ID_START)?.rsplit_once('_')?;
    Some((delivery.parse().ok()?, number.parse().ok()?))
}

fn take_one_of(query: &mut Fields, name: &str, known: &[usize]) -> Result<Option<usize>, Refusal> {
    let Some(text) = query.take::<Option<String>>(name)? else {
        return Ok(None);
    };
    match text.parse() {
        Ok(number) if known.contains(&number) => Ok(Some(number)),
        _ => Err(query.refuse(name, invalid!("must be one of {known:?}"))),
    }
}
