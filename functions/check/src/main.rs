use lambda_runtime::{LambdaEvent, service_fn};
use pombo_check::{Checker, Request, respond};
use pombo_shared::{
    aws::{config::config, tls::Tls},
    base::variables::Variables,
    lambda,
};

/// Unlike the other functions, it reads no setting at start-up: it must start when they are bad.
fn main() -> std::process::ExitCode {
    lambda::run(async || {
        let tls = Tls::system()?;
        let http = tls.client().build()?;
        let environment = Variables::from_environment();
        let aws = config(&environment, &tls)?;
        let checker = Checker {
            dynamodb: aws_sdk_dynamodb::Client::new(&aws),
            aws,
            environment,
        };
        let answer = async |event: LambdaEvent<Request>| {
            let reply = checker.reply(&event.payload).await;
            respond(&http, &event.payload.response_url, &reply).await
        };
        lambda_runtime::run(service_fn(answer)).await
    })
}
