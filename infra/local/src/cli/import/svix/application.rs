//! Reads one application with its endpoints, and makes the lines that a file would have for it.

use std::collections::HashSet;

use anyhow::{Result, bail};
use reqwest::StatusCode;
use serde_json::{Value, json};

use super::{
    fitting::{either, is_set, one_line},
    server::SvixServer,
};
use crate::cli::{admin_function::AdminFunction, table::cell};

/// The fastest pace that a webhook may have.
const MAX_PER_SECOND: u64 = 300;

/// One application or endpoint of Svix's.
#[derive(Default)]
pub(super) struct Found {
    pub(super) label: String,
    /// Its line. Null if it has none, and `left_out` may then say why.
    pub(super) line: Value,
    pub(super) left_out: Option<String>,
    /// What of it is not brought over.
    pub(super) remarks: Vec<String>,
    /// The headers whose values Svix hides, and that its webhook does not have yet.
    pub(super) missing_headers: Vec<String>,
    /// Those that it has, and that cannot be compared.
    pub(super) kept_headers: Vec<String>,
}

pub(super) struct ApplicationReader<'a> {
    pub(super) server: &'a SvixServer,
    pub(super) admin: &'a AdminFunction,
    /// The types that only a dry run keeps out of the catalogue.
    pub(super) unregistered_types: &'a HashSet<String>,
}

impl ApplicationReader<'_> {
    /// The application, its endpoints, and last the webhooks whose endpoints have been deleted.
    pub(super) async fn read(&self, application: &Value) -> Result<Vec<Found>> {
        let company = company_of(application);
        let label = format!("application {}", cell(company));
        let mut found = vec![company_line(application, &label)];

        // A company's id that is refused here is named when its line is checked.
        let listing = json!({"command": "listWebhooks", "companyId": company, "limit": 200});
        let listed = self.admin.invoke(&listing).await?;
        let webhooks = listed["items"].as_array().map_or(&[][..], Vec::as_slice);

        if self.is_another_customers(application, webhooks).await? {
            found[0].left_out = Some(format!(
                "another company here has that id, and each would get the other's events; \
                 if they are one customer, run putCompany with svixId={}",
                cell(&application["id"])
            ));
            return Ok(found);
        }

        let app_id = cell(&application["id"]);
        let mut endpoints = self
            .server
            .list(&["app", &app_id, "endpoint"], &[], drop)
            .await?;
        endpoints.sort_by_key(|endpoint| cell(&endpoint["createdAt"]));
        for endpoint in &endpoints {
            let id = cell(&endpoint["id"]);
            let is_its = |it: &&Value| [&it["svixId"], &it["uid"]].contains(&&endpoint["id"]);
            let mut one = Found {
                label: format!("{label}, endpoint {id}"),
                ..Found::default()
            };
            one.line = self.webhook_line(company, endpoint, &mut one.remarks);
            let path = ["app", &app_id, "endpoint", &id];
            self.add_credentials(&path, webhooks.iter().find(is_its), &mut one)
                .await?;
            self.check_transformation(&path, &mut one).await?;
            found.push(one);
        }

        for webhook in webhooks.iter().filter(|it| is_set(&it["svixId"])) {
            if !endpoints
                .iter()
                .any(|endpoint| endpoint["id"] == webhook["svixId"])
            {
                found.push(gone(
                    format!("{label}, endpoint {}", cell(&webhook["svixId"])),
                    "deleteWebhook",
                ));
            }
        }
        Ok(found)
    }

    /// Whether the company that the application would become is here already, and came from
    /// somewhere else. One that a message has made, and that has no webhook, is no other.
    async fn is_another_customers(&self, application: &Value, webhooks: &[Value]) -> Result<bool> {
        let read = json!({"command": "getCompany", "companyId": company_of(application)});
        let reply = self.admin.invoke(&read).await?;
        let Some(company) = reply.get("company") else {
            return Ok(false);
        };
        let is_of_this_application = company["svixId"] == application["id"];
        Ok(!is_of_this_application && (company["svixId"].is_null() || !webhooks.is_empty()))
    }

    fn webhook_line(&self, company: &Value, endpoint: &Value, remarks: &mut Vec<String>) -> Value {
        let mut pace = either(endpoint, "throttleRate", "rateLimit").as_u64();
        if pace.is_some_and(|pace| pace > MAX_PER_SECOND) {
            remarks.push(format!("its throttleRate is lowered to {MAX_PER_SECOND}"));
            pace = Some(MAX_PER_SECOND);
        }
        json!({
            "companyId": company,
            "svixId": endpoint["id"],
            "uid": endpoint["uid"],
            "url": endpoint["url"],
            "name": one_line("description", &endpoint["description"], remarks),
            "eventTypes": self.types_of(endpoint),
            "channels": endpoint["channels"],
            "metadata": endpoint["metadata"],
            "perSecond": pace,
            "signing": "svix",
            "paused": (endpoint["disabled"] == true).then_some(true),
        })
    }

    /// With none, an endpoint gets every type.
    fn types_of(&self, endpoint: &Value) -> Value {
        let Some(names) = either(endpoint, "eventTypes", "filterTypes").as_array() else {
            return json!(["*"]);
        };
        // A name with a dot passes the check without being registered.
        let for_the_check = |name: &Value| match name.as_str() {
            Some(name) if self.unregistered_types.contains(&name.to_lowercase()) => {
                json!(format!("new.{}", name.replace([':', '/'], "_")))
            }
            _ => name.clone(),
        };
        names.iter().map(for_the_check).collect()
    }

    /// Adds the secret and the headers. A hidden header stays as it is in the `saved` webhook.
    async fn add_credentials(
        &self,
        path: &[&str],
        saved: Option<&Value>,
        found: &mut Found,
    ) -> Result<()> {
        let secret = self.server.get(&[path, &["secret"]].concat(), &[]).await?;
        let headers = self.server.get(&[path, &["headers"]].concat(), &[]).await?;
        let (secret, headers) = match (secret, headers) {
            (Ok(secret), Ok(headers)) => (secret, headers),
            (Err(denied), _) | (_, Err(denied)) => {
                let (status, detail) = (denied.status, denied.detail);
                found.left_out = Some(format!(
                    "cannot read its secret and headers: {status} {detail}"
                ));
                return Ok(());
            }
        };
        let (Some(key), Some(shown)) = (secret["key"].as_str(), headers["headers"].as_object())
        else {
            bail!(
                "{}: its secret or headers are not in Svix's form",
                found.label
            );
        };

        let mut all = shown.clone();
        let saved_names = saved.and_then(|it| it["headerNames"].as_array());
        for name in headers["sensitive"]
            .as_array()
            .into_iter()
            .flatten()
            .map(cell)
        {
            let mut saved_names = saved_names.into_iter().flatten();
            if saved_names.any(|saved| cell(saved).eq_ignore_ascii_case(&name)) {
                found.kept_headers.push(name.clone());
                all.insert(name, Value::Null);
            } else {
                found.missing_headers.push(name);
            }
        }
        found.line["headers"] = all.into();
        found.line["secret"] = json!(format!("whsec_{}", key.trim_start_matches("whsec_")));
        Ok(())
    }

    /// Keeps an endpoint with a transformation paused. That may have taken out fields that its
    /// receiver must not get.
    async fn check_transformation(&self, path: &[&str], found: &mut Found) -> Result<()> {
        let transformation = match self
            .server
            .get(&[path, &["transformation"]].concat(), &[])
            .await?
        {
            Ok(transformation) => transformation,
            Err(denied) if denied.status == StatusCode::FORBIDDEN => {
                let remark = "its transformation cannot be read, so any that it has is left behind";
                found.remarks.push(remark.to_owned());
                return Ok(());
            }
            // Not every server has them.
            Err(_) => return Ok(()),
        };
        if transformation["enabled"] == true {
            let remark = "its transformation is not brought over, so it stays paused";
            found.remarks.push(remark.to_owned());
            found.line["paused"] = json!(true);
        }
        Ok(())
    }
}

/// A company's id is the application's uid, or else its id.
pub(super) fn company_of(application: &Value) -> &Value {
    either(application, "uid", "id")
}

fn company_line(application: &Value, label: &str) -> Found {
    let mut remarks = Vec::new();
    if is_set(either(application, "throttleRate", "rateLimit")) {
        remarks.push("its throttleRate is not brought over; each webhook has its own".to_owned());
    }
    let name = one_line("name", &application["name"], &mut remarks);
    let company = json!({
        "name": if name.is_empty() { cell(company_of(application)) } else { name },
        "metadata": application["metadata"],
        "svixId": application["id"],
    });
    Found {
        label: label.to_owned(),
        line: json!({"companyId": company_of(application), "company": company}),
        remarks,
        ..Found::default()
    }
}

/// Names something that was imported earlier, and that Svix no longer has.
pub(super) fn gone(label: String, command: &str) -> Found {
    Found {
        label,
        remarks: vec![format!(
            "is here but not in Svix; an import deletes nothing, so use {command}"
        )],
        ..Found::default()
    }
}
