//! The AWS SDK's configuration inside Lambda. The SDK's own loader and HTTP client would each slow
//! a cold start.

use std::{error::Error, time::Duration};

use aws_config::{
    BehaviorVersion, Region, SdkConfig, environment::EnvironmentVariableCredentialsProvider,
    retry::RetryConfig,
};
use aws_sdk_sqs::config::SharedCredentialsProvider;
use aws_smithy_runtime_api::client::{
    http::{HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn},
    orchestrator::{HttpRequest, HttpResponse},
    result::ConnectorError,
};

use super::tls::Tls;
use crate::base::variables::Variables;

/// Builds the SDK's configuration from Lambda's environment, with Pombo's own HTTP client.
pub fn config(variables: &Variables, tls: &Tls) -> Result<SdkConfig, lambda_runtime::Error> {
    let client = tls
        .client()
        .connect_timeout(Duration::from_secs(3))
        .build()?;
    let connector = SharedHttpConnector::new(Connector(client));
    let mut config = SdkConfig::builder()
        .behavior_version(BehaviorVersion::latest())
        .region(Region::new(variables.required("AWS_REGION")?))
        .credentials_provider(SharedCredentialsProvider::new(
            EnvironmentVariableCredentialsProvider::new(),
        ))
        .retry_config(RetryConfig::standard())
        .http_client(http_client_fn(move |_, _| connector.clone()));
    config.set_endpoint_url(variables.get("AWS_ENDPOINT_URL").map(str::to_owned));
    Ok(config.build())
}

/// Sends the SDK's requests through reqwest.
#[derive(Debug, Clone)]
struct Connector(reqwest::Client);

impl Connector {
    async fn send(
        self,
        request: HttpRequest,
    ) -> Result<HttpResponse, Box<dyn Error + Send + Sync>> {
        let (parts, body) = request.try_into_http1x()?.into_parts();
        let body = body
            .bytes()
            .ok_or("Pombo's AWS calls never stream a body")?
            .to_vec();
        let request = http::Request::from_parts(parts, body).try_into()?;

        let mut reply = self.0.execute(request).await?;

        let mut response = http::Response::builder().status(reply.status());
        if let Some(headers) = response.headers_mut() {
            std::mem::swap(headers, reply.headers_mut());
        }
        let body = reply.bytes().await?;
        Ok(response.body(body.into())?.try_into()?)
    }
}

impl HttpConnector for Connector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let reply = self.clone().send(request);
        // The SDK retries an I/O error, such as a connection that died while the function was
        // frozen.
        HttpConnectorFuture::new(async { reply.await.map_err(ConnectorError::io) })
    }
}
