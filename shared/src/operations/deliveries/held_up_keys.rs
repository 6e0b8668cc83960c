//! Listing the keys of an ordered webhook that stand still.

use super::{replies::HeldUpKey, requests::ListHeldUpKeys};
use crate::{
    aws::store::log::Search,
    operations::{
        caller::Caller,
        error::Result,
        page::{self, Page},
    },
    rules::delivery::{Delivery, DeliveryStatus, log_filter::LogFilter},
};

/// The most rows that one page reads.
const READ_BUDGET: usize = 1000;

impl ListHeldUpKeys {
    pub(super) async fn run(self, caller: &Caller<'_>) -> Result<Page<HeldUpKey>> {
        let webhook = caller.live_webhook(&self.webhook_id).await?;
        let mut page = Page {
            items: Vec::new(),
            cursor: None,
        };
        if !webhook.settings.ordered {
            return Ok(page);
        }

        let filter = LogFilter {
            webhook_id: Some(webhook.webhook_id),
            status: "retrying,held".parse()?,
            ..LogFilter::default()
        };
        let search = Search {
            company: &caller.company,
            filter: &filter,
            newest_first: false,
            after: self.paging.after()?,
            expected: self.paging.limit(),
        };
        let mut log = caller.services.store.log().open(search).await?;

        let mut rows_read = 0;
        let mut last_place = None;
        while let Some(step) = log.next().await? {
            if page.items.len() == self.paging.limit() || rows_read >= READ_BUDGET {
                page.cursor = Some(page::encode(&last_place));
                break;
            }
            rows_read += step.cost;
            last_place = Some(step.place);

            let Some(delivery) = step.delivery.filter(may_hold_up_its_key) else {
                continue;
            };
            rows_read += 1;
            let work = delivery.first_step();
            let chain = caller.services.store.chains().of_work(&work).await?;
            if let Some(chain) = chain
                && chain.head_for(&delivery.delivery_id).is_some()
                && let Some(ordering_key) = delivery.ordering_key.clone()
            {
                page.items.push(HeldUpKey {
                    ordering_key,
                    delivery_id: delivery.delivery_id,
                    status: delivery.status,
                    next_attempt_at: delivery.next_attempt_at,
                    waiting: chain.waiting(),
                });
            }
        }
        Ok(page)
    }
}

fn may_hold_up_its_key(delivery: &Delivery) -> bool {
    let is_retrying = delivery.status == DeliveryStatus::Retrying;
    delivery.order.is_some() && (is_retrying || delivery.keeps_place())
}
