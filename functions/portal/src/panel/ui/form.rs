//! A form's fields, each with what was typed and what is wrong with it.

use axum::http::StatusCode;
use maud::{Markup, html};
use pombo_shared::base::{refusal::Refusal, time::Time};

use super::parts::attribute_if;
use crate::{
    http::{status::status_of, url_encoded::UrlEncoded},
    panel::session::visit::Visit,
};

/// The options of a drop-down list, each a value and its text.
pub(crate) type Options = Vec<(String, String)>;

/// A form to show: blank, filled in, or sent back with its refusals.
pub(crate) struct Form<'a> {
    pub(crate) visit: &'a Visit,
    pub(crate) typed: &'a UrlEncoded,
    pub(crate) refusals: Vec<Refusal>,
}

impl Form<'_> {
    /// The page's status: that of the first refusal, or 200.
    pub(crate) fn status(&self) -> StatusCode {
        self.refusals
            .first()
            .map(|refusal| status_of(refusal.code()))
            .unwrap_or_default()
    }

    /// The alert at the top of a refused form. A refusal that is about none of `fields` has no
    /// other place, so it is given here in full.
    pub(crate) fn summary(&self, fields: &[&str]) -> Markup {
        if self.refusals.is_empty() {
            return Markup::default();
        }

        let (about_fields, general): (Vec<_>, Vec<_>) = self
            .refusals
            .iter()
            .partition(|it| fields.iter().any(|field| it.is_about(field)));
        let advice = self.visit.say(
            "Nada foi salvo. Corrija os campos marcados.",
            "Nothing was saved. Correct the marked fields.",
        );
        html! {
            div.alert.bad #refusal role="alert" {
                @for refusal in general { p.sentence { (refusal.message(self.visit.language)) } }
                @if !about_fields.is_empty() { p { (advice) } }
            }
        }
    }

    /// A field for one line of text.
    pub(crate) fn text(&self, name: &str, label: &str, hint: &str) -> Markup {
        let error = self.error_id(name);
        let input = html! {
            input name=(name) value=(self.typed.get(name)) autocomplete="off"
                aria-invalid=[attribute_if(error.is_some(), "true")] aria-describedby=[error];
        };
        self.labelled(name, label, hint, input)
    }

    /// A field for a few lines of code.
    pub(crate) fn code(&self, name: &str, label: &str, hint: &str, example: &str) -> Markup {
        let error = self.error_id(name);
        let area = html! {
            textarea name=(name) rows="3" placeholder=(example) spellcheck="false"
                aria-invalid=[attribute_if(error.is_some(), "true")] aria-describedby=[error] {
                (self.typed.get(name))
            }
        };
        self.labelled(name, label, hint, area)
    }

    /// A field for one end of a period, `from` or `to`, with its value in UTC. The script puts it
    /// in the reader's zone, in a form that has `data-filter`.
    pub(crate) fn time(&self, name: &str, label: &str) -> Markup {
        let typed = self.typed.get(name);
        let time = if name == "to" {
            Time::parse_end(typed)
        } else {
            typed.parse()
        };
        let in_utc = time
            .ok()
            .map(|time| time.timestamp().strftime("%Y-%m-%dT%H:%M").to_string());
        let input = html! {
            input type="datetime-local" name=(name) value=[in_utc]
                aria-describedby=[self.error_id(name)];
        };
        self.labelled(name, label, "", input)
    }

    /// A checkbox.
    pub(crate) fn check(&self, name: &str, label: &str) -> Markup {
        html! {
            label.check.wraps {
                input type="checkbox" name=(name) checked[self.typed.has(name)];
                (label)
            }
        }
    }

    /// A drop-down list. Each option is a value and its text.
    pub(crate) fn select(&self, name: &str, label: &str, options: &[(String, String)]) -> Markup {
        let chosen = self.typed.get(name);
        // A choice that is not among the options, such as a deleted webhook, is added to them.
        let is_unlisted = !chosen.is_empty() && options.iter().all(|(value, _)| value != chosen);
        let select = html! {
            select name=(name) aria-describedby=[self.error_id(name)] {
                @for (value, text) in options {
                    option value=(value) selected[value == chosen] { (text) }
                }
                @if is_unlisted { option selected { (chosen) } }
            }
        };
        self.labelled(name, label, "", select)
    }

    /// A drop-down list whose first option is "All".
    pub(crate) fn select_or_all(&self, name: &str, label: &str, mut options: Options) -> Markup {
        let all = self.visit.say("Todos", "All");
        options.insert(0, (String::new(), all.to_owned()));
        self.select(name, label, &options)
    }

    /// The HTML id of the field's error, if it has one.
    pub(crate) fn error_id(&self, field: &str) -> Option<String> {
        self.refusal_about(field)?;
        Some(format!("{field}-error"))
    }

    fn refusal_about(&self, field: &str) -> Option<&Refusal> {
        self.refusals.iter().find(|refusal| refusal.is_about(field))
    }

    /// What is wrong with the field, if anything is.
    pub(crate) fn error(&self, field: &str) -> Markup {
        let Some(refusal) = self.refusal_about(field) else {
            return Markup::default();
        };

        // Shorten the refusal's path. The label already names the field, and a position in a list
        // means nothing on a form, except in a filter, which is typed as JSON.
        let mut refusal = refusal.clone();
        refusal.field.remove(0);
        if field != "filter" {
            refusal.field.retain(|step| step.parse::<usize>().is_err());
        }
        let message = refusal.message(self.visit.language);
        // The stylesheet capitalises a message, unless it starts with the user's own text.
        let quotes = message.starts_with('"');
        html! { p.error data-quotes[quotes] id=[self.error_id(field)] { (message) } }
    }

    /// Puts a label, a hint and any error around a control.
    pub(crate) fn labelled(&self, name: &str, label: &str, hint: &str, control: Markup) -> Markup {
        html! {
            div.field {
                label { (label) (control) }
                @if !hint.is_empty() { p.faint { (hint) } }
                (self.error(name))
            }
        }
    }
}
