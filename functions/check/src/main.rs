use lambda_runtime::service_fn;
use pombo_shared::{
    aws::{config::config, tls::Tls},
    base::variables::Variables,
    lambda,
};

/// It reads no setting at start-up, since it must start when they are bad.
fn main() -> std::process::ExitCode {
    lambda::run(async || {
        let tls = Tls::system()?;
        let (dynamodb, http) =
            (aws_sdk_dynamodb::Client::new(&config(&Variables::from_environment(), &tls)?), tls.client().build()?);
        let answer = async |event: lambda_runtime::LambdaEvent<pombo_check::Request>| {
            let reply = pombo_check::reply(&dynamodb, &event.payload).await;
            // The URL is signed for no content type. It is a credential, so no error may quote it.
            let sent = http.put(&event.payload.response_url).body(reply.to_string()).send().await;
            sent.and_then(|sent| sent.error_for_status()).map(drop).map_err(|error| error.without_url().to_string())
        };
        lambda_runtime::run(service_fn(answer)).await
    })
}
