//! A client of the portal, with a session's cookie, an API key, or neither.

use reqwest::{Method, header::HeaderMap};
use serde_json::{Value, json};

use super::{App, shortcuts::http, text};

/// The length of the company's digest in a panel address.
const TAG_CHARS: usize = 16;

/// The portal's reply to one request.
#[derive(Debug)]
pub(crate) struct Answer {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) text: String,
}

impl Answer {
    pub(crate) fn json(&self) -> Value {
        self.text.parse().unwrap_or_else(|_| panic!("{self:?}"))
    }

    /// Leaves out the `/c/TAG` that starts each of the panel's addresses.
    fn without_company_path(mut self) -> Self {
        let mut pieces = self.text.split("=\"/c/");
        let mut text = pieces.next().unwrap().to_owned();
        for piece in pieces {
            text += "=\"";
            text += &piece[TAG_CHARS..];
        }
        self.text = text;

        if let Some(location) = self.headers.get_mut("location")
            && location.as_bytes().starts_with(b"/c/")
        {
            let rest = &location.to_str().unwrap()["/c/".len() + TAG_CHARS..];
            *location = rest.parse().unwrap();
        }
        self
    }

    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers
            .get(name)
            .unwrap_or_else(|| panic!("no {name} in {self:?}"))
            .to_str()
            .unwrap()
    }

    /// The text between the first `before` and the next `after`.
    pub(crate) fn between(&self, before: &str, after: &str) -> &str {
        let Some((_, rest)) = self.text.split_once(before) else {
            panic!("no {before} in {self:?}");
        };
        rest.split(after).next().unwrap()
    }
}

#[derive(Clone)]
pub(crate) struct Browser {
    pub(crate) origin: String,
    pub(crate) headers: Vec<(&'static str, String)>,
    pub(crate) csrf: String,
}

impl Browser {
    /// Sends a request. The answer has its addresses as pages write them, without the company's
    /// part, which `panel_tabs` tests.
    pub(crate) async fn request(&self, method: Method, path: &str, body: String) -> Answer {
        self.exact_request(method, path, body)
            .await
            .without_company_path()
    }

    /// Sends a request, and leaves the answer as it came.
    pub(crate) async fn exact_request(&self, method: Method, path: &str, body: String) -> Answer {
        let mut request = http()
            .request(method, format!("{}{path}", self.origin))
            .body(body);
        for (name, value) in &self.headers {
            request = request.header(*name, value);
        }
        let response = request.send().await.unwrap();
        Answer {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            text: response.text().await.unwrap(),
        }
    }

    pub(crate) async fn get(&self, path: &str) -> Answer {
        self.request(Method::GET, path, String::new()).await
    }

    pub(crate) async fn send(&self, method: Method, path: &str, body: Value) -> Answer {
        self.request(method, path, body.to_string()).await
    }

    /// Posts a form, with the session's CSRF token.
    pub(crate) async fn submit(&self, path: &str, fields: &[(&str, &str)]) -> Answer {
        let form = url::form_urlencoded::Serializer::new(String::new())
            .append_pair("csrf", &self.csrf)
            .extend_pairs(fields)
            .finish();
        self.request(Method::POST, path, form).await
    }
}

impl App {
    /// A client with no credentials.
    pub(crate) fn stranger(&self) -> Browser {
        Browser {
            origin: self.stack.portal_url(),
            headers: Vec::new(),
            csrf: String::new(),
        }
    }

    /// A client with a new API key.
    pub(crate) async fn with_key(&self, company: u32, read_only: bool) -> Browser {
        let created = self
            .command(
                "createApiKey",
                json!({"companyId": company, "name": "key", "readOnly": read_only}),
            )
            .await;
        Browser {
            headers: vec![("authorization", format!("Bearer {}", text(&created["key"])))],
            ..self.stranger()
        }
    }

    /// The path of a new sign-in link.
    pub(crate) async fn link(&self, company: u32, email: &str) -> String {
        let link = self
            .command(
                "createPortalLink",
                json!({"companyId": company, "email": email}),
            )
            .await;
        text(&link["url"])
            .strip_prefix(&self.stack.portal_url())
            .unwrap()
            .to_owned()
    }

    /// Makes a member, and signs them in through a link.
    pub(crate) async fn signed_in(&self, company: u32, email: &str, can_manage: bool) -> Browser {
        self.command(
            "putMember",
            json!({"companyId": company, "email": email, "manageIntegrations": can_manage}),
        )
        .await;

        let link = self.link(company, email).await;
        let welcome = self.stranger().submit(&link, &[]).await;
        let cookie = welcome
            .header("set-cookie")
            .split(';')
            .next()
            .unwrap()
            .to_owned();
        let browser = Browser {
            headers: vec![("cookie", cookie)],
            ..self.stranger()
        };

        let page = browser.get("/webhooks").await;
        let csrf = page.between(r#"name="csrf" value=""#, "\"").to_owned();
        Browser { csrf, ..browser }
    }
}
