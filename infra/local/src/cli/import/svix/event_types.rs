//! Brings Svix's event types into the catalogue. They come first, since webhooks name them.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use pombo_shared::{base::text::printable, operations::json_arguments::MAX_DESCRIPTION_CHARS};
use serde_json::{Value, json};

use super::{
    fitting::{cut, is_set},
    server::SvixServer,
};
use crate::cli::{
    admin_function::AdminFunction, import::Import, print, style::counted, table::cell,
};

/// Fields of a type that have no place in the catalogue.
const LEFT_BEHIND: [&str; 4] = ["deprecated", "groupName", "featureFlag", "featureFlags"];

#[derive(Default)]
pub(super) struct ImportedTypes {
    /// On a dry run, the names that a real run would have registered by now, in lower case.
    pub(super) unregistered: HashSet<String>,
    /// Why each type that could not be brought over was not.
    pub(super) left_out: Vec<String>,
}

impl Import {
    /// Registers each new type. One that differs is changed only under `--update`.
    pub(super) async fn import_types(
        &self,
        admin: &AdminFunction,
        server: &SvixServer,
    ) -> Result<ImportedTypes> {
        let filters = [("include_archived", "true"), ("with_content", "true")];
        let progress = |count| eprintln!("Read {}", counted(count, "event type"));
        let theirs = server.list(&["event-type"], &filters, progress).await?;
        let registered = admin
            .list(json!({"command": "listRegisteredTypes"}))
            .await?;
        let key_of = |definition: &Value| cell(&definition["name"]).to_lowercase();
        let ours: HashMap<_, _> = registered.iter().map(|it| (key_of(it), it)).collect();

        let mut imported = ImportedTypes::default();
        let (mut added, mut changed) = (0, 0);
        let mut seen = HashSet::new();
        for event_type in &theirs {
            let label = format!("event type {}", printable(&cell(&event_type["name"])));
            if !seen.insert(key_of(event_type)) {
                let cause = "differs from another only in letter case, and both are one type here";
                imported.left_out.push(format!("{label}: {cause}"));
                continue;
            }
            let mut remarks = Vec::new();
            let arguments = arguments_of(event_type, &mut remarks);
            let saved = ours.get(&key_of(event_type));

            let is_wanted = match saved {
                None => true,
                Some(saved) if is_the_same(saved, &arguments) => false,
                Some(_) if self.update => true,
                Some(_) => {
                    remarks.push("differs from the one here; --update changes that".to_owned());
                    false
                }
            };
            for remark in remarks {
                eprintln!("warning: {label}: {remark}");
            }
            if !is_wanted {
                continue;
            }

            match (self.put_type(admin, arguments).await?, saved) {
                (Some(refusal), _) => imported.left_out.push(format!("{label}: {refusal}")),
                (None, Some(_)) => changed += 1,
                (None, None) => {
                    added += 1;
                    imported
                        .unregistered
                        .extend(self.dry_run.then(|| key_of(event_type)));
                }
            }
        }

        let added = counted(added, "event type");
        if self.dry_run {
            print(&format!("Would add {added} and change {changed}"))?;
        } else {
            print(&format!("Added {added} and changed {changed}"))?;
        }
        Ok(imported)
    }

    /// Registers a type, or on a dry run checks it. Returns the refusal, if there is one.
    async fn put_type(
        &self,
        admin: &AdminFunction,
        mut arguments: Value,
    ) -> Result<Option<String>> {
        let reply = if self.dry_run {
            let check = json!({"command": "checkEventTypes", "types": [arguments]});
            admin.run(&check).await?["items"][0].take()
        } else {
            arguments["command"] = json!("putEventType");
            admin.invoke(&arguments).await?
        };
        Ok(reply.get("error").map(|refusal| cell(&refusal["message"])))
    }
}

/// The arguments of `putEventType`. A sample or an enforced schema that is here already stays.
fn arguments_of(event_type: &Value, remarks: &mut Vec<String>) -> Value {
    for name in LEFT_BEHIND
        .into_iter()
        .filter(|name| is_set(&event_type[name]))
    {
        remarks.push(format!("{name} is not brought over"));
    }
    let description = event_type["description"].as_str().unwrap_or_default();
    json!({
        "name": event_type["name"],
        "description": cut("description", description, MAX_DESCRIPTION_CHARS, remarks).trim(),
        "shownSchemas": Some(&event_type["schemas"]).filter(|schemas| is_set(schemas)),
        "archived": event_type["archived"] == true,
    })
}

fn is_the_same(saved: &Value, arguments: &Value) -> bool {
    let mut fields = arguments.as_object().into_iter().flatten();
    fields.all(|(name, value)| saved[name] == *value)
}
