//! Sends a signed request to one AWS service. It is never repeated.

use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use aws_config::SdkConfig;
use aws_sdk_sqs::config::{Credentials, ProvideCredentials};
use aws_sigv4::{
    http_request::{SignableBody, SignableRequest, SigningSettings, sign},
    sign::v4::SigningParams,
};
use aws_types::service_config::ServiceConfigKey;
use reqwest::{Method, Response, header::CONTENT_TYPE};
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;
use url::{Url, form_urlencoded};

/// Credentials are fetched again when they have less than this left.
const SPARE_VALIDITY: Duration = Duration::from_mins(1);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct SignedClient {
    aws: SdkConfig,
    /// As in its host name, such as `lambda`.
    service: &'static str,
    region: String,
    endpoint: Url,
    http: reqwest::Client,
    /// Kept, since fetching them may itself be a call, and an import makes thousands of requests.
    credentials: Mutex<Option<Credentials>>,
}

impl SignedClient {
    pub(super) fn new(aws: &SdkConfig, service: &'static str) -> Result<Self> {
        let region = aws.region().context("no region is set; set AWS_REGION")?;
        let endpoint = endpoint(aws, service, region.as_ref())?;
        let mut http = reqwest::Client::builder()
            .connect_timeout(CONNECT_TIMEOUT)
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never());
        // The local stack must work with no root certificates, and behind no proxy.
        if endpoint.scheme() == "http" {
            http = http.no_proxy().tls_certs_only([]);
        }
        Ok(Self {
            aws: aws.clone(),
            service,
            region: region.to_string(),
            endpoint,
            http: http.build()?,
            credentials: Mutex::default(),
        })
    }

    /// The endpoint with these segments as its path.
    pub(super) fn url(&self, segments: &[&str]) -> Url {
        let mut url = self.endpoint.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        url
    }

    pub(super) async fn get_json<Reply: DeserializeOwned>(&self, url: Url) -> Result<Reply> {
        let response = self
            .send(Method::GET, url, "application/json", Vec::new())
            .await?;
        Ok(response.json().await?)
    }

    /// For the services that take a form and answer in XML.
    pub(super) async fn post_form(&self, fields: &[(&str, &str)]) -> Result<String> {
        let form = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(fields)
            .finish();
        let media_type = "application/x-www-form-urlencoded";
        let response = self
            .send(Method::POST, self.url(&[]), media_type, form.into())
            .await?;
        Ok(response.text().await?)
    }

    /// Any status but 2xx is an error, which quotes AWS's answer.
    pub(super) async fn send(
        &self,
        method: Method,
        url: Url,
        media_type: &str,
        body: Vec<u8>,
    ) -> Result<Response> {
        let signature = self.signature_headers(&method, &url, &body).await?;
        let mut request = self
            .http
            .request(method, url)
            .header(CONTENT_TYPE, media_type)
            .body(body);
        for (name, value) in signature {
            request = request.header(name, value);
        }

        let response = request.send().await?;
        let status = response.status();
        ensure!(
            status.is_success(),
            "{} answered {status}: {}",
            self.service,
            response
                .text()
                .await?
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
        );
        Ok(response)
    }

    async fn signature_headers(
        &self,
        method: &Method,
        url: &Url,
        body: &[u8],
    ) -> Result<Vec<(String, String)>> {
        let identity = self.credentials().await?.into();
        let parameters = SigningParams::builder()
            .identity(&identity)
            .region(&self.region)
            .name(self.service)
            .time(SystemTime::now())
            .settings(SigningSettings::default())
            .build()?;
        let body = SignableBody::Bytes(body);
        let request = SignableRequest::new(method.as_str(), url.as_str(), [].into_iter(), body)?;
        let signed = sign(request, &parameters.into())?;
        let headers = signed.output().headers();
        Ok(headers
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .collect())
    }

    async fn credentials(&self) -> Result<Credentials> {
        let needed_until = SystemTime::now() + SPARE_VALIDITY;
        let mut kept = self.credentials.lock().await;
        if let Some(credentials) = &*kept
            && credentials.expiry().is_none_or(|at| at > needed_until)
        {
            return Ok(credentials.clone());
        }
        let provider = self
            .aws
            .credentials_provider()
            .context("no credentials are set")?;
        Ok(kept.insert(provider.provide_credentials().await?).clone())
    }
}

/// The one that is set for this service or for all, as the SDK takes them, or else AWS's own.
fn endpoint(aws: &SdkConfig, service: &str, region: &str) -> Result<Url> {
    let key = ServiceConfigKey::builder()
        .service_id(service)
        .env("AWS_ENDPOINT_URL")
        .profile("endpoint_url")
        .build()?;
    let of_service = aws
        .service_config()
        .and_then(|config| config.load_config(key));
    if let Some(given) = of_service.as_deref().or(aws.endpoint_url()) {
        return given
            .parse()
            .with_context(|| format!("the endpoint {given} is not a URL"));
    }

    let fips = if aws.use_fips() == Some(true) {
        "-fips"
    } else {
        ""
    };
    let country = if region.starts_with("cn-") { ".cn" } else { "" };
    Ok(format!("https://{service}{fips}.{region}.amazonaws.com{country}").parse()?)
}
