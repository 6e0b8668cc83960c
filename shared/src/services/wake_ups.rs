//! Queues the messages that start jobs and runners, and replaces those that were lost.

use futures::future::try_join_all;

use super::Services;
use crate::{
    aws::fault::Fault,
    base::time::Time,
    rules::{
        job::{Job, JobWakeUp},
        line::RunnerCall,
    },
};

impl Services {
    /// Queues the first round of a job that has just been stored.
    ///
    /// A fault is only logged. The job exists and the sweep will wake it, so nobody must be led to
    /// start a second one.
    pub async fn wake_job(&self, job: &Job) {
        if let Err(fault) = self.queues.send(&job.wake_up()).await {
            tracing::error!(jobId = %job.job_id, %fault, "job waits for the sweep");
        }
    }

    /// Gives a new message to each job that is due by then, in case its own was lost. Returns how
    /// many.
    pub async fn wake_jobs(&self, due_by: Time) -> Result<usize, Fault> {
        let jobs = self.store.jobs().due(due_by).await?;
        let wake_ups: Vec<_> = jobs
            .iter()
            .map(|job| JobWakeUp {
                after_loss: true,
                ..job.wake_up()
            })
            .collect();
        self.queues.send_all(&wake_ups).await?;
        Ok(wake_ups.len())
    }

    /// Calls a runner for each company whose runner has died, or whose call was lost.
    pub async fn call_missing_runners(&self, due_by: Time) -> Result<(), Fault> {
        let runners = self.store.runners();
        let companies = runners.companies_waiting(due_by).await?;
        let checks: Vec<_> = companies
            .iter()
            .map(|company| runners.has_runner(company))
            .collect();
        let have_runners = try_join_all(checks).await?;

        let mut calls = Vec::new();
        for (company_id, has_runner) in companies.into_iter().zip(have_runners) {
            if !has_runner {
                calls.push(RunnerCall {
                    company_id,
                    due_at: self.now(),
                });
            }
        }
        self.queues.send_all(&calls).await
    }
}
