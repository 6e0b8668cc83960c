//! A company's runner: the one invocation that serves all of that company's lines, so that their
//! backlog costs one worker.
//!
//! One shift goes like this:
//!
//! 1. A call arrives on the lines queue, and [`handle_call`] takes the company's lease. If
//!    another runner holds it, or has answered this call already, there is no shift. With the lease
//!    comes the last runner's handover, from which the [`Limiter`] starts.
//! 2. `shift.rs` reads the company's lines every second, and has each one that is due served.
//! 3. `line.rs` serves one line. It takes a snapshot of the webhook and its first tickets
//!    (`snapshot.rs`), starts the tickets in order as the limiter allows, and then takes another
//!    snapshot. It closes a line that is empty, and postpones one whose next turn is far off.
//! 4. `ticket.rs` runs one started ticket. A worker makes the attempt, as for any other work. Then
//!    what follows it is queued, and the ticket is removed. Tickets read their bodies, and are
//!    removed, in batches (`batcher.rs`).
//! 5. After 25 s, or once no line is being served, nothing more starts. As soon as no attempt is
//!    still preparing its POST, the runner hands over. It calls the next runner if a line is due.
//! 6. The invocation ends when its last attempts have, which may be during the next shift.
//!
//! Steps 2, 3 and 4 run side by side in one task, and each feeds the next through a channel. They
//! share the limiter (`shared_limiter.rs`), and a line sleeps until that changes.

mod batcher;
mod line;
mod shared_limiter;
mod shift;
mod snapshot;
mod ticket;

use std::time::Duration;

use aws_lambda_events::sqs::SqsMessage;
use futures::{FutureExt, StreamExt, channel::mpsc};
use pombo_shared::{
    aws::{fault::Fault, queues},
    lambda::batch,
    rules::line::{MAX_IDLE_WAIT, RunnerCall, limiter::Limiter},
    services::Services,
};

use self::{shared_limiter::SharedLimiter, shift::Shift};
use crate::{sender::Transport, worker::lease_time};

/// How long a runner starts attempts for. With the longest lease, it fits the function's time-out.
pub const SHIFT_LENGTH: Duration = Duration::from_secs(25);

/// Works one shift for the company that the message names, unless the call is early or spare.
pub(crate) async fn handle_call(
    services: &Services,
    transport: &dyn Transport,
    record: &SqsMessage,
) -> Result<(), Fault> {
    let call: RunnerCall = queues::decode(record)?;
    let now = services.now();
    if call.due_at > now + MAX_IDLE_WAIT {
        return services.queues.send(&call).await;
    }

    // The lease outlasts every attempt of the shift. So if this runner dies and hands nothing over,
    // the next finds nothing in flight, and the paces have room again.
    let lease_end = now + SHIFT_LENGTH + lease_time(&services.settings);
    // A repeated call counts as a new one. Its first runner may have handed over, which marks it as
    // answered, and then failed to call the next.
    let wanted_at = if batch::receives(record) > 1 {
        now
    } else {
        call.due_at
    };
    let runners = services.store.runners();
    let claimed = runners
        .claim(&call.company_id, wanted_at, lease_end)
        .await?;
    let Some((lease, handover)) = claimed else {
        return Ok(());
    };

    let (started_tickets, tickets_to_run) = mpsc::unbounded();
    let (due_lines, lines_to_serve) = mpsc::unbounded();
    let (bodies, bodies_to_read) = batcher::channel();
    let (removals, tickets_to_remove) = batcher::channel();
    let shift = &Shift {
        services,
        transport,
        company: call.company_id,
        ends_at: now + SHIFT_LENGTH,
        limiter: SharedLimiter::new(Limiter::new(handover)),
        started_tickets,
        bodies,
        removals,
    };
    let coordinate = shift.coordinate(&lease, due_lines);
    let serve_lines = lines_to_serve
        .for_each_concurrent(None, |line| shift.serve_line(line))
        .boxed();
    let run_tickets = tickets_to_run
        .for_each_concurrent(None, |started| shift.run_ticket(started))
        .map(|()| shift.close_batchers())
        .boxed();
    // Tickets that go on at the same moment share their writes' calls, and none waits for another.
    let run_tickets = services.store.gathering_writes(1, run_tickets).boxed();
    let read_bodies = bodies_to_read.serve(|ids| shift.read_bodies(ids)).boxed();
    let remove = tickets_to_remove
        .serve(|tickets| shift.remove(tickets))
        .boxed();

    let (result, ..) = futures::join!(coordinate, serve_lines, run_tickets, read_bodies, remove);
    result
}
