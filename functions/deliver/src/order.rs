//! Keeps a key's order: lets only a chain's head go, and starts the next when the head ends.

use std::time::Duration;

use pombo_shared::{
    aws::{fault::Fault, store::until_saved},
    rules::{
        delivery::{
            Delivery,
            chain::{Chain, HeadState},
            work::{Task, Work},
        },
        webhook::Webhook,
    },
    services::Services,
};

/// The longest wait before a head that has ended, but is claimed, is looked at again.
const CLAIM_PATIENCE: Duration = Duration::from_secs(3);
/// How long a repeat's copy of the next head is delayed. Without that, a spare message would keep
/// step with the head, and be passed on to the end of the chain.
const COPY_DELAY: Duration = Duration::from_secs(3);

/// One piece of work, with its webhook as it was read. For unordered work, nothing here makes a
/// call.
pub(crate) struct Orderer<'a> {
    pub(crate) services: &'a Services,
    pub(crate) work: &'a Work,
    pub(crate) webhook: &'a Webhook,
}

/// What order has to say about a delivery that has been claimed.
#[derive(PartialEq, Eq)]
pub(crate) enum LastCheck {
    Send,
    Superseded,
    /// The head has moved on since this resend was admitted. Its own turn is yet to come.
    NotItsTurn,
}

/// One try to move a chain along.
enum Moved {
    /// Done, and this is to be queued.
    Then(Option<Box<Work>>),
    /// Someone else changed the chain first.
    LostRace,
}

impl Moved {
    fn then(work: Option<Work>) -> Self {
        Self::Then(work.map(Box::new))
    }
}

impl Orderer<'_> {
    /// Whether the work may go now. If not, its message is dropped, and the work is queued again
    /// when it becomes the head.
    pub(crate) async fn admit(&self) -> Result<bool, Fault> {
        let services = self.services;
        if self.work.chain.is_some() && !self.webhook.settings.ordered {
            let next = self.until_moved(|chain| self.release(chain)).await?;
            services.queues.send_all(next.as_slice()).await?;
            return Ok(true);
        }
        if !self.must_wait_for_head() {
            return Ok(true);
        }

        let Some(chain) = services.store.chains().of_work(self.work).await? else {
            return Ok(true);
        };
        if chain.head_before(self.work).is_none() {
            return Ok(true);
        }
        let nudge = services.nudge_for(&chain, self.webhook).await?;
        services.queues.send_all(nudge.as_slice()).await?;
        Ok(false)
    }

    /// Whether the work goes only as its chain's head. A stopped webhook sends nothing, and its
    /// deliveries are held at once, so that all of them show as missed.
    fn must_wait_for_head(&self) -> bool {
        self.work.keeps_order(self.webhook) && self.webhook.is_active()
    }

    /// Checks what may have changed since the work was admitted, as while it stood in a line.
    pub(crate) async fn check_claimed(&self, delivery: &Delivery) -> Result<LastCheck, Fault> {
        let services = self.services;
        let is_resend = matches!(self.work.task, Task::Resend(_));
        let may_have_changed = is_resend || self.webhook.settings.latest_only;
        if !self.must_wait_for_head() || !may_have_changed {
            return Ok(LastCheck::Send);
        }
        let Some(chain) = services.store.chains().of_work(self.work).await? else {
            return Ok(LastCheck::Send);
        };

        if is_resend && chain.head_before(self.work).is_some() {
            Ok(LastCheck::NotItsTurn)
        } else if services
            .is_superseded(&chain, delivery, self.webhook)
            .await?
        {
            Ok(LastCheck::Superseded)
        } else {
            Ok(LastCheck::Send)
        }
    }

    /// Moves the chain along once the work's task has been dealt with. Returns what to queue.
    pub(crate) async fn after_task(&self) -> Result<Option<Work>, Fault> {
        self.until_moved(|chain| self.move_along(chain)).await
    }

    /// Reads the chain and has `try_once` act on it, until that loses no race.
    async fn until_moved<Try: Future<Output = Result<Moved, Fault>>>(
        &self,
        try_once: impl Fn(Chain) -> Try,
    ) -> Result<Option<Work>, Fault> {
        until_saved(|| async {
            let Some(chain) = self.services.store.chains().of_work(self.work).await? else {
                return Ok(Some(None));
            };
            Ok(match try_once(chain).await? {
                Moved::Then(work) => Some(work.map(|work| *work)),
                Moved::LostRace => None,
            })
        })
        .await
    }

    /// With order turned off, a head hands over before it goes, and so does the next.
    async fn release(&self, chain: Chain) -> Result<Moved, Fault> {
        match chain.head_for(&self.work.delivery_id) {
            Some(head) => self.hand_over(&chain, head).await,
            None => Ok(Moved::then(self.copy_of_next_head(&chain))),
        }
    }

    /// Acts on what has become of the head, if this work is for its delivery.
    async fn move_along(&self, chain: Chain) -> Result<Moved, Fault> {
        let services = self.services;
        let Some(head) = chain.head_for(&self.work.delivery_id) else {
            return self.after_other_than_head(&chain).await.map(Moved::then);
        };
        let deliveries = services.store.deliveries();
        let delivery = deliveries.get(&head.company_id, &head.delivery_id).await?;

        match (
            HeadState::of(head, delivery.as_ref(), services.now()),
            delivery,
        ) {
            (HeadState::Unfinished, delivery) => {
                let has_ended = services
                    .supersede_retry(&chain, delivery, self.webhook)
                    .await?;
                if has_ended {
                    self.hand_over(&chain, head).await
                } else {
                    Ok(Moved::then(None))
                }
            }
            (HeadState::Claimed(until), _) => Ok(Moved::then(Some(Work {
                due_at: Some(until.min(services.now() + CLAIM_PATIENCE)),
                ..head.clone()
            }))),
            (HeadState::KeepsPlace, Some(held)) => self.resume_or_wait(&chain, head, held).await,
            _ => self.hand_over(&chain, head).await,
        }
    }

    /// What follows work that is not the head: the next to hold while the webhook is stopped, or
    /// else the head again, if this is a repeat of the one before it.
    async fn after_other_than_head(&self, chain: &Chain) -> Result<Option<Work>, Fault> {
        if !self.webhook.settings.ordered {
            return Ok(None);
        }
        let is_behind_head = chain.head.as_ref().is_some_and(|head| self.is_behind(head));
        if is_behind_head && !self.webhook.is_active() {
            return self.next_to_hold(chain).await;
        }
        Ok(self.copy_of_next_head(chain))
    }

    fn is_behind(&self, head: &Work) -> bool {
        head.position() < self.work.position()
    }

    /// The head, if this work's end made it so. The run that moved it may have died before it
    /// queued it.
    fn copy_of_next_head(&self, chain: &Chain) -> Option<Work> {
        let head = chain.head_after(&self.work.delivery_id)?;
        Some(self.delayed_copy(head))
    }

    fn delayed_copy(&self, head: &Work) -> Work {
        Work {
            due_at: head.due_at.max(Some(self.services.now() + COPY_DELAY)),
            ..head.clone()
        }
    }

    /// Takes up a held head again if its webhook is active.
    async fn resume_or_wait(
        &self,
        chain: &Chain,
        head: &Work,
        held: Delivery,
    ) -> Result<Moved, Fault> {
        let store = &self.services.store;
        // This read comes after the delivery's. So either it sees a reactivation, or the job that
        // the reactivation starts sees the delivery held.
        let webhook = store
            .webhooks()
            .get(&head.company_id, &self.webhook.webhook_id)
            .await?;
        // One that has been dismissed is no longer wanted.
        let Some(webhook) = webhook.filter(|it| it.settings.ordered && held.is_missed(it)) else {
            return self.hand_over(chain, head).await;
        };
        if !webhook.is_active() {
            // This work may be a resend of the head's delivery, from further down the chain.
            let next = if self.is_behind(head) {
                self.next_to_hold(chain).await?
            } else {
                self.hold_all_behind(chain, head).await?
            };
            return Ok(Moved::then(next));
        }

        let mut resumed = held.clone();
        resumed.resume(self.services.now());
        if !store.deliveries().replace(&held, &resumed).await? {
            // A try whose reply was lost may still have resumed it, and then it has no message.
            return Ok(Moved::then(Some(self.delayed_copy(head))));
        }
        Ok(Moved::then(resumed.next_work().map(|step| Work {
            due_at: resumed.next_attempt_at,
            ..step
        })))
    }

    /// The work behind `work`, marked to go on to the end of the chain. What waited when the
    /// webhook stopped has no message, and may stand behind deliveries that an earlier stop held.
    async fn hold_all_behind(&self, chain: &Chain, work: &Work) -> Result<Option<Work>, Fault> {
        let chains = self.services.store.chains();
        let mut next = chains.work_behind(chain, work).await?;
        if let Some(place) = next.as_mut().and_then(|next| next.chain.as_mut()) {
            place.holds_the_rest = true;
        }
        Ok(next)
    }

    /// What to hold after this work, which is behind the head. It is never anything earlier, or the
    /// messages would go round for as long as the webhook is stopped.
    async fn next_to_hold(&self, chain: &Chain) -> Result<Option<Work>, Fault> {
        if self.work.holds_the_rest() {
            return self.hold_all_behind(chain, self.work).await;
        }

        // Any other message ends at a held delivery, so that a burst of them stays linear.
        let store = &self.services.store;
        let Some(next) = store.chains().work_behind(chain, self.work).await? else {
            return Ok(None);
        };
        let delivery = store
            .deliveries()
            .get(&next.company_id, &next.delivery_id)
            .await?;
        let state = HeadState::of(&next, delivery.as_ref(), self.services.now());
        Ok((state != HeadState::KeepsPlace).then_some(next))
    }

    /// Makes the work behind the head the new head.
    async fn hand_over(&self, chain: &Chain, head: &Work) -> Result<Moved, Fault> {
        let chains = self.services.store.chains();
        let mut next = chains.work_behind(chain, head).await?;
        if let Some(next) = &mut next {
            // Its wait in the chain is no sign that the workers are behind.
            next.due_at = next.due_at.max(Some(self.services.now()));
        }
        if !chains.move_head(chain, head, next.as_ref()).await? {
            return Ok(Moved::LostRace);
        }
        Ok(Moved::then(next))
    }
}
