//! Everything outside Pombo, and the Lambda service that invokes it.

use std::{
    collections::BTreeMap,
    env, fmt,
    sync::{Arc, LazyLock, Mutex, MutexGuard},
    time::Duration,
};

use aws_lambda_events::sqs::SqsEvent;
use pombo_shared::{base::time::Time, services::Services};
use serde_json::Value;
use tokio::{
    sync::Notify,
    task::{JoinHandle, spawn_local},
    time::Instant,
};

use super::{
    aws::{self, Faults},
    fifo_queue,
    model::{Model, Rules},
    queues::Queues,
    receivers::{Behaviour, Receivers},
    tables::Tables,
};
use crate::support::log_lines;

/// The year 2100, in Unix milliseconds.
const START: i64 = 4_102_444_800_000;

/// How often each thing happened in a run, by name. It shows that a run tried what it claims to.
#[derive(Default)]
pub(super) struct Tally(pub(super) BTreeMap<&'static str, u64>);

impl Tally {
    pub(super) fn count(&mut self, happening: &'static str) {
        *self.0.entry(happening).or_default() += 1;
    }

    /// With `times` at zero, the happening stays absent.
    pub(super) fn count_many(&mut self, happening: &'static str, times: usize) {
        for _ in 0..times {
            self.count(happening);
        }
    }

    pub(super) fn add(&mut self, other: &Self) {
        for (happening, count) in &other.0 {
            *self.0.entry(happening).or_default() += count;
        }
    }
}

tokio::task_local!(pub(super) static INVOCATION: usize);

/// One run of a function. Its id is its position in `State::invocations`, and `INVOCATION` holds
/// that id while it runs.
#[derive(Default)]
pub(super) struct Invocation {
    /// The command, if it is one of admin's.
    pub(super) command: Value,
    pub(super) began: i64,
    pub(super) met_a_fault: bool,
    pub(super) has_ended: bool,
    pub(super) kill: Arc<Notify>,
}

/// All that changes during a run.
pub(super) struct State {
    pub(super) rng: fastrand::Rng,
    pub(super) faults: Faults,
    pub(super) tables: Tables,
    pub(super) queues: Queues,
    /// How each receiver answers, by its host name.
    pub(super) behaviours: BTreeMap<String, Behaviour>,
    pub(super) invocations: Vec<Invocation>,
    /// Absent until the story starts its sweeper.
    pub(super) sweeper_rests_until: Option<i64>,
    pub(super) model: Model,
    pub(super) tally: Tally,
}

/// A handle on the state and on the virtual clock.
#[derive(Clone)]
pub(super) struct World {
    state: Arc<Mutex<State>>,
    began: Instant,
    pub(super) queues_changed: Arc<Notify>,
}

impl World {
    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// The virtual time, in Unix milliseconds.
    pub(super) fn now(&self) -> i64 {
        START + i64::try_from(self.began.elapsed().as_millis()).unwrap()
    }

    /// Prints what happens, with the time, if `POMBO_TRACE` is set.
    pub(super) fn trace(&self, happening: fmt::Arguments) {
        static IS_ON: LazyLock<bool> = LazyLock::new(|| env::var_os("POMBO_TRACE").is_some());
        if *IS_ON {
            println!("{:.3} {happening}", self.began.elapsed().as_secs_f64());
        }
    }
}

/// The real handlers' services, and the world that they run in.
#[derive(Clone)]
pub(super) struct Simulation {
    pub(super) world: World,
    services: Arc<Services>,
}

impl Simulation {
    /// Runs a story on one thread and a paused clock, so the seed decides everything.
    pub(super) fn run(seed: u64, rules: Rules, story: impl AsyncFnOnce(&Self)) -> Tally {
        // Until some test has installed the logger, the SDK draws one more number for each call.
        log_lines::start();
        fastrand::seed(seed);
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .start_paused(true)
            .build()
            .unwrap();
        tokio::task::LocalSet::new().block_on(&runtime, async {
            let variables = aws::variables(&rules);
            let state = State {
                rng: fastrand::Rng::with_seed(seed),
                faults: Faults::default(),
                tables: Tables::new(),
                queues: Queues::default(),
                behaviours: BTreeMap::new(),
                invocations: Vec::new(),
                sweeper_rests_until: None,
                model: Model::new(rules),
                tally: Tally::default(),
            };
            let world = World {
                state: Arc::new(Mutex::new(state)),
                began: Instant::now(),
                queues_changed: Arc::default(),
            };
            let clock = {
                let world = world.clone();
                Arc::new(move || Time::from_millis(world.now()))
            };
            let services = Services::new(&variables, &aws::config(&world), clock);
            let simulation = Self {
                world,
                services: Arc::new(services.unwrap()),
            };

            spawn_local(simulation.clone().poll_queues());
            story(&simulation).await;

            let mut state = simulation.world.state();
            assert_eq!(state.model.violations, [""; 0], "seed {seed}");
            let mut tally = std::mem::take(&mut state.tally);
            tally.add(&state.model.tally);
            tally.0.insert("calls", state.faults.calls);
            let lasted = simulation.world.now() - START;
            tally.0.insert("milliseconds", lasted.unsigned_abs());
            tally
        })
    }

    /// Starts a function as one invocation, and returns its id and its task. The task gives `None`
    /// if the function is killed.
    fn invoke<T: 'static>(
        &self,
        command: Value,
        function: impl AsyncFnOnce(&Services) -> T + 'static,
    ) -> (usize, JoinHandle<Option<T>>) {
        let Self { world, services } = self.clone();
        let kill = Arc::new(Notify::new());
        let id = world.state().invocations.len();
        world.trace(format_args!("#{id} begins {command}"));
        world.state().invocations.push(Invocation {
            command,
            began: world.now(),
            kill: kill.clone(),
            ..Invocation::default()
        });

        let running = spawn_local(INVOCATION.scope(id, async move {
            let result = tokio::select! {
                biased;
                () = kill.notified() => None,
                result = Box::pin(function(&services)) => Some(result),
            };
            let state = &mut *world.state();
            state.invocations[id].has_ended = true;
            state
                .model
                .invocation_ended(id, state.invocations[id].met_a_fault);
            result
        }));
        (id, running)
    }

    /// Runs a command, and returns its reply unless the function failed or was killed.
    pub(super) async fn command(&self, command: Value) -> Option<Value> {
        let (id, running) = self.invoke(command.clone(), async move |services| {
            pombo_admin::handle(services, command).await.ok()
        });
        let reply = running.await.unwrap().flatten();
        let state = &mut *self.world.state();
        if let Some(view) = reply.as_ref().and_then(|reply| reply.get("webhook")) {
            state.model.webhook_shown(view, state.invocations[id].began);
        }
        state.model.replies.insert(id, reply.clone());
        reply
    }

    /// Runs one sweep, and has the model check that it suspended what was due.
    pub(super) async fn sweep(&self) {
        let due = self
            .world
            .state()
            .model
            .due_for_suspension(self.world.now());
        let (id, running) = self.invoke(Value::Null, async |services| {
            pombo_suspend_check::handle(services).await
        });
        running.await.unwrap();
        let state = &mut *self.world.state();
        state.tally.count("sweeps");
        state
            .model
            .sweep_ended(&due, state.invocations[id].met_a_fault, self.world.now());
    }

    /// Plays Lambda's event source mappings: starts an invocation for each batch as it falls due.
    async fn poll_queues(self) {
        loop {
            let (batches, next_due) = {
                let state = &mut *self.world.state();
                let batches = state.queues.receive(self.world.now(), &mut state.rng);
                (batches, state.queues.next_receivable())
            };
            for (queue, batch) in batches {
                spawn_local(self.clone().handle(queue, batch));
            }

            let wait = next_due.map_or(Duration::from_hours(1), |due| {
                Duration::from_millis((due - self.world.now()).max(1).unsigned_abs())
            });
            let _ = tokio::time::timeout(wait, self.world.queues_changed.notified()).await;
        }
    }

    /// Invokes a queue's function on a batch, and deletes the messages that it did not fail.
    async fn handle(self, queue: String, batch: SqsEvent) {
        let ids: Vec<String> = batch
            .records
            .iter()
            .filter_map(|record| record.message_id.clone())
            .collect();
        for record in &batch.records {
            self.world
                .trace(format_args!("{queue} hands over {:?}", record.body));
        }
        let receivers = Receivers(self.world.clone());
        let source = queue.clone();
        let (_, running) = self.invoke(Value::Null, async move |services| match queue.as_str() {
            "events" | fifo_queue::NAME => pombo_ingest::handle(services, batch).await,
            "jobs" => pombo_jobs::handle(services, batch).await,
            _ => pombo_deliver::handle(services, &receivers, batch).await,
        });
        let response = running.await.unwrap();
        if self.world.state().queues.finish(&source) {
            self.world.queues_changed.notify_one();
        }

        // A killed function deletes nothing.
        let Some(response) = response else { return };
        let failures = response.batch_item_failures;
        let state = &mut *self.world.state();
        for id in &ids {
            if failures.iter().any(|failed| failed.item_identifier == *id) {
                continue;
            }
            if state.faults.occurs(&mut state.rng) {
                state.tally.count("deleted messages that came back");
            } else {
                state.queues.delete(id);
            }
        }
        // A deletion there unblocks its group.
        if source == fifo_queue::NAME {
            self.world.queues_changed.notify_one();
        }
    }
}
