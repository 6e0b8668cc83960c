//! Makes one signed call to STS, SQS, SNS or EventBridge. It is never repeated.
//!
//! The SDKs of those services would lengthen every build for four calls, and would pass Lambda's
//! trace header on to the company's own functions.

use std::{
    sync::OnceLock,
    time::{Duration, SystemTime},
};

use aws_sdk_sqs::config::Credentials;
use aws_sigv4::{
    http_request::{SignableBody, SignableRequest, SigningSettings, sign},
    sign::v4::SigningParams,
};
use serde_json::Value;
use url::form_urlencoded;

use crate::{
    aws::{fault::Fault, tls::Tls},
    rules::webhook::{aws_target::partition_of, outcome::SendError},
};

/// Why a call did not succeed.
#[derive(Debug, Clone)]
pub enum CallError {
    /// It is the company's to mend. AWS's own text is left out, since it names the stack's role.
    Company {
        error: SendError,
        code: Option<String>,
    },
    Own(Fault),
}

/// One call, before it is signed.
pub(super) struct Call<'a> {
    pub(super) service: &'a str,
    pub(super) region: &'a str,
    pub(super) headers: Vec<(&'static str, &'static str)>,
    pub(super) body: String,
}

/// What came of a call.
pub(super) enum Answer {
    Success(String),
    Error { code: String, message: String },
    None { timed_out: bool },
}

/// Signs and sends calls.
pub(super) struct Caller {
    /// Replaces AWS's own endpoints, on one machine.
    endpoint: Option<String>,
    http: OnceLock<Result<reqwest::Client, Fault>>,
}

impl From<Fault> for CallError {
    fn from(fault: Fault) -> Self {
        Self::Own(fault)
    }
}

impl<'a> Call<'a> {
    /// A call to a service that takes a form.
    pub(super) fn form(service: &'a str, region: &'a str, fields: &[(&str, &str)]) -> Self {
        Self {
            service,
            region,
            headers: vec![("content-type", "application/x-www-form-urlencoded")],
            body: form_urlencoded::Serializer::new(String::new())
                .extend_pairs(fields)
                .finish(),
        }
    }
}

impl Caller {
    pub(super) fn new(endpoint: Option<&str>) -> Self {
        Self {
            endpoint: endpoint.map(|url| url.trim_end_matches('/').to_owned()),
            http: OnceLock::new(),
        }
    }

    /// The address of a service, with no slash at its end.
    pub(super) fn origin(&self, service: &str, region: &str) -> String {
        let (_, domain) = partition_of(region);
        let own = || format!("https://{service}.{region}.{domain}");
        self.endpoint.clone().unwrap_or_else(own)
    }

    pub(super) async fn call(
        &self,
        call: Call<'_>,
        credentials: Credentials,
        timeout: Duration,
    ) -> Result<Answer, Fault> {
        let url = format!("{}/", self.origin(call.service, call.region));
        let mut request = self.client()?.post(&url).timeout(timeout);
        for (name, value) in signed_headers(&call, &url, credentials)? {
            request = request.header(name, value);
        }

        let exchange = async {
            let response = request.body(call.body).send().await?;
            Ok::<_, reqwest::Error>((response.status(), response.text().await?))
        };
        Ok(match exchange.await {
            Ok((status, text)) if status.is_success() => Answer::Success(text),
            Ok((status, text)) => error_in(&text, status.as_u16()),
            Err(error) => Answer::None {
                timed_out: error.is_timeout(),
            },
        })
    }

    /// The HTTP client, which is made on first use. It keeps no connection: one can die while
    /// Lambda is frozen, and that would cost the company an attempt.
    fn client(&self) -> Result<&reqwest::Client, Fault> {
        let make = || {
            let is_plain = self
                .endpoint
                .as_ref()
                .is_some_and(|it| it.starts_with("http:"));
            let tls = if is_plain {
                Tls::trusting(Vec::new())?
            } else {
                Tls::system()?
            };
            let client = tls.client().pool_max_idle_per_host(0).build();
            client.map_err(|error| Fault::aws("setting up HTTP", &error))
        };
        self.http.get_or_init(make).as_ref().map_err(Fault::clone)
    }
}

/// The call's own headers, and those of its signature.
fn signed_headers(
    call: &Call,
    url: &str,
    credentials: Credentials,
) -> Result<Vec<(String, String)>, Fault> {
    let identity = credentials.into();
    let parameters = SigningParams::builder()
        .identity(&identity)
        .region(call.region)
        .name(call.service)
        .time(SystemTime::now())
        .settings(SigningSettings::default())
        .build()
        .map_err(|error| Fault::aws("signing", &error))?;

    let own = call.headers.iter().copied();
    let body = SignableBody::Bytes(call.body.as_bytes());
    let signed = SignableRequest::new("POST", url, own.clone(), body)
        .and_then(|request| sign(request, &parameters.into()))
        .map_err(|error| Fault::aws("signing", &error))?;

    let mut headers = Vec::new();
    for (name, value) in own {
        headers.push((name.to_owned(), value.to_owned()));
    }
    for (name, value) in signed.output().headers() {
        headers.push((name.to_owned(), value.to_owned()));
    }
    Ok(headers)
}

/// Reads an error's code and message, from JSON or from XML.
fn error_in(text: &str, status: u16) -> Answer {
    let json: Value = text.parse().unwrap_or_default();
    let field = |names: [&str; 2], tag: &str| {
        let in_json = names.iter().find_map(|name| json[name].as_str());
        in_json.map(str::to_owned).or_else(|| xml_text(text, tag))
    };
    // In JSON, a code may follow its namespace and a `#`.
    let code = field(["__type", "code"], "Code").unwrap_or_else(|| format!("HTTP {status}"));
    Answer::Error {
        code: code.rsplit('#').next().unwrap_or_default().to_owned(),
        message: field(["message", "Message"], "Message").unwrap_or_default(),
    }
}

/// The text of the first element with this name.
pub(super) fn xml_text(xml: &str, tag: &str) -> Option<String> {
    let document = roxmltree::Document::parse(xml).ok()?;
    let element = document.descendants().find(|node| node.has_tag_name(tag))?;
    element.text().map(str::to_owned)
}
