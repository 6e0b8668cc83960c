//! The connections that wait, for a few seconds, for another POST to the same server.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
    time::Duration,
};

use pombo_shared::base::{
    ids::CompanyId,
    time::{Clock, Time},
};
use url::Origin;

use super::{connection::Connection, own_tls::OwnTls, post::Post};

/// The most connections that wait in one process. Past it, the one that has waited longest closes.
pub const MAX_KEPT_CONNECTIONS: usize = 64;
/// How long a connection waits. Node and Apache close theirs after five seconds.
const LONGEST_WAIT: Duration = Duration::from_secs(4);
/// How long a busy connection is used. The next one looks up the name, and checks the certificate.
const LONGEST_LIFE: Duration = Duration::from_mins(1);
/// How long a route keeps no connection once that has done harm.
const SHUNNED_FOR: Duration = Duration::from_mins(5);
/// The most routes that are shunned at once. Past it, the earliest is given another chance.
const MAX_SHUNNED: usize = 1000;

/// What two POSTs must have in common to use one connection.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Route {
    /// Many companies may post to one host, and must not be able to read each other's replies.
    company: CompanyId,
    origin: Origin,
    /// Names the client certificate and the authorities, where they are not the usual ones.
    tls: Option<(String, bool)>,
}

impl Route {
    /// `None` for a POST that wants a connection of its own.
    pub(super) fn of(post: &Post) -> Option<Self> {
        Some(Self {
            company: post.shares_connections_of.clone()?,
            origin: post.url.origin(),
            tls: post.tls.as_ref().map(OwnTls::identity),
        })
    }
}

struct Kept {
    route: Route,
    connection: Connection,
    since: Time,
}

impl Kept {
    fn is_fresh(&self, now: Time) -> bool {
        let has_time = (self.since..self.since + LONGEST_WAIT).contains(&now);
        has_time && now < self.connection.opened_at + LONGEST_LIFE
    }
}

/// The waiting connections. Their age is by the wall clock, which runs on while Lambda is frozen.
pub(super) struct Pool {
    clock: Clock,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The one that has waited longest is first.
    kept: VecDeque<Kept>,
    /// The routes that keep no connection, and until when. The earliest is first.
    shunned: VecDeque<(Route, Time)>,
    has_closer: bool,
}

impl State {
    fn is_shunned(&self, route: &Route) -> bool {
        self.shunned.iter().any(|(shunned, _)| shunned == route)
    }
}

impl Pool {
    pub(super) fn new(clock: Clock) -> Arc<Self> {
        Arc::new(Self {
            clock,
            state: Mutex::default(),
        })
    }

    pub(super) fn now(&self) -> Time {
        (self.clock)()
    }

    /// Takes out the route's latest connection that shows no sign of having ended.
    pub(super) fn take(&self, route: &Route) -> Option<Connection> {
        let kept = &mut self.without_the_stale().kept;
        while let Some(position) = kept.iter().rposition(|it| it.route == *route) {
            let mut connection = kept.remove(position)?.connection;
            if connection.is_quiet() {
                return Some(connection);
            }
        }
        None
    }

    pub(super) fn keep(self: &Arc<Self>, route: Route, connection: Connection) {
        let mut state = self.without_the_stale();
        if state.is_shunned(&route) {
            return;
        }
        if state.kept.len() == MAX_KEPT_CONNECTIONS {
            state.kept.pop_front();
        }
        state.kept.push_back(Kept {
            route,
            connection,
            since: self.now(),
        });

        if !state.has_closer {
            state.has_closer = true;
            tokio::spawn(close_when_stale(Arc::downgrade(self)));
        }
    }

    /// Closes the route's waiting connections, and keeps none for it for a while.
    pub(super) fn shun(&self, route: &Route) {
        let mut state = self.without_the_stale();
        state.kept.retain(|kept| kept.route != *route);
        state.shunned.retain(|(shunned, _)| shunned != route);
        if state.shunned.len() == MAX_SHUNNED {
            state.shunned.pop_front();
        }
        let until = self.now() + SHUNNED_FOR;
        state.shunned.push_back((route.clone(), until));
    }

    /// Drops the connections that are too old and the shunning that has ended, and gives the rest.
    fn without_the_stale(&self) -> MutexGuard<'_, State> {
        let now = self.now();
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        state.kept.retain(|kept| kept.is_fresh(now));
        state.shunned.retain(|(_, until)| *until > now);
        state
    }
}

/// Closes connections as they go stale, until none is left. Otherwise a process with no more to
/// send would hold its receivers' sockets.
async fn close_when_stale(pool: Weak<Pool>) {
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let Some(pool) = pool.upgrade() else { return };
        let mut state = pool.without_the_stale();
        if state.kept.is_empty() {
            state.has_closer = false;
            return;
        }
    }
}
