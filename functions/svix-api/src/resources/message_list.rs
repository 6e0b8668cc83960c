//! The list of an application's messages.

use futures::future::try_join_all;
use pombo_shared::{
    base::ids::CompanyId,
    operations::{
        error::Result,
        events::{ListEvents, cursor_after},
        page::Page,
    },
    rules::event::{
        Channels,
        logged::{EventOutcome, LoggedEvent},
    },
};

use super::{
    applications,
    log_search::LogSearch,
    messages::{self, Message},
};
use crate::{
    call::{Call, if_found, joined},
    input::Input,
    pages::{self, MAX_PAGE_BYTES, Wanted},
    reply::Reply,
};

/// How many events are read at once. Each may be 1 MiB.
const READ_AT_ONCE: usize = 8;

/// The most bytes of events that one page reads, those that it leaves out included.
const MAX_READ_BYTES: usize = 16 << 20;

/// What is asked of each message that the log has.
struct Shown {
    channels: Channels,
    with_content: Option<bool>,
}

pub(crate) async fn list(call: &Call<'_>, app: &str, mut input: Input) -> Result<Reply> {
    let wanted = Wanted::of(&mut input.query)?;
    let search = LogSearch::read(&mut input.query)?;
    let shown = Shown {
        channels: input
            .query
            .take::<Option<_>>("channel")?
            .unwrap_or_default(),
        with_content: input.query.take("with_content")?,
    };
    input.end()?;

    let company = applications::find(call, app).await?.id;
    let (company, search) = (&company, &search);
    let read = |paging| async move {
        let mut page = call
            .run::<ListEvents>(company, joined(paging, &search.arguments))
            .await?;
        page.items.retain(|event| {
            let has_wanted_type = event.event_type.as_ref().is_some_and(|it| search.takes(it));
            has_wanted_type && event.outcome != EventOutcome::Refused
        });
        Ok(page)
    };
    let events = wanted.fill(read).await?;
    let page = read_messages(call, company, events, &shown).await?;
    Ok(pages::reply(page, |message| message))
}

/// Reads the whole message of each line of the log. The page ends early once it is large.
async fn read_messages(
    call: &Call<'_>,
    company: &CompanyId,
    events: Page<LoggedEvent>,
    shown: &Shown,
) -> Result<Page<Message>> {
    let mut items = Vec::new();
    let (mut bytes_read, mut bytes_shown) = (0, 0);
    let mut last_read = None;

    for some in events.items.chunks(READ_AT_ONCE) {
        let mut reads = Vec::new();
        for event in some {
            reads.push(async { if_found(messages::find(call, company, event.id.as_str()).await) });
        }
        for (event, message) in some.iter().zip(try_join_all(reads).await?) {
            if bytes_shown > MAX_PAGE_BYTES || bytes_read > MAX_READ_BYTES {
                let cursor = last_read.map(cursor_after);
                return Ok(Page { items, cursor });
            }
            last_read = Some(event);

            let Some(message) = message else { continue };
            bytes_read += message.payload.get().len();
            if shown
                .channels
                .admits(&message.channels.clone().unwrap_or_default())
            {
                let message = message.with_content(shown.with_content);
                bytes_shown += message.payload.get().len();
                items.push(message);
            }
        }
    }
    Ok(Page {
        items,
        cursor: events.cursor,
    })
}
