//! The start-up that every Lambda function shares.

pub mod batch;
pub mod logging;

use std::{process::ExitCode, sync::Arc};

use lambda_runtime::{Diagnostic, Error, LambdaEvent, service_fn};
use serde::{Serialize, de::DeserializeOwned};
use tracing_subscriber::prelude::*;

use crate::{
    aws::{config::config, fault::Fault, tls::Tls},
    base::variables::Variables,
    services::{Services, system_clock},
};

/// Runs a function with the services that its environment describes, and logs why if it stops.
pub fn main(function: impl AsyncFnOnce(Function) -> Result<(), Error>) -> ExitCode {
    run(async || function(Function::from_environment()?).await)
}

/// Runs a function that needs no settings and no services, and logs why if it stops.
pub fn run(function: impl AsyncFnOnce() -> Result<(), Error>) -> ExitCode {
    let log_level = std::env::var("AWS_LAMBDA_LOG_LEVEL").ok();
    tracing_subscriber::registry()
        .with(logging::filter_in_lambda(log_level.as_deref()))
        .with(logging::json_lines(std::io::stdout))
        .init();

    match block_on(function) {
        Ok(()) => ExitCode::SUCCESS,
        Err(cause) => {
            tracing::error!(%cause, "function stopped");
            ExitCode::FAILURE
        }
    }
}

/// Seeds the jitter, and runs the function on one thread.
fn block_on(function: impl AsyncFnOnce() -> Result<(), Error>) -> Result<(), Error> {
    // The default seed comes from the clock, which sandboxes that start together could share.
    let seed = getrandom::u64().map_err(|cause| cause.to_string())?;
    fastrand::seed(seed);

    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime.block_on(function())
}

/// A Lambda function that has started, and is ready to serve.
pub struct Function {
    pub services: Arc<Services>,
    pub tls: Tls,
    stack: String,
}

impl Function {
    fn from_environment() -> Result<Self, Error> {
        let variables = Variables::from_environment();
        let tls = Tls::system()?;
        let aws = config(&variables, &tls)?;
        Ok(Self {
            services: Arc::new(Services::new(&variables, &aws, system_clock())?),
            tls,
            stack: variables.required("POMBO_STACK")?,
        })
    }

    /// Writes what has been measured since the last call to the log, where CloudWatch reads it.
    pub fn print_metrics(&self) {
        if let Some(metrics) = self.services.metrics.take(&self.stack, self.services.now()) {
            println!("{metrics}");
        }
    }

    /// Answers invocations until Lambda ends the process.
    pub async fn serve<Input: DeserializeOwned, Output: Serialize>(
        &self,
        handler: impl AsyncFn(&Services, LambdaEvent<Input>) -> Result<Output, Fault>,
    ) -> Result<(), Error> {
        let invoke = async |event: LambdaEvent<Input>| {
            let output = handler(&self.services, event).await;
            self.print_metrics();
            output.map_err(|fault| Diagnostic {
                error_type: "Fault".to_owned(),
                error_message: fault.to_string(),
            })
        };
        lambda_runtime::run(service_fn(invoke)).await
    }
}
