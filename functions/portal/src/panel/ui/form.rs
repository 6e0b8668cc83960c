//! A form's fields, each with what was typed and what is wrong with it.

use axum::http::StatusCode;
use maud::{Markup, html};
use pombo_shared::base::refusal::Refusal;

use crate::{
    http::{status::status_of, url_encoded::UrlEncoded},
    panel::session::visit::Visit,
};

pub(crate) struct Form<'a> {
    pub(crate) visit: &'a Visit,
    pub(crate) typed: &'a UrlEncoded,
    pub(crate) refusals: Vec<Refusal>,
}

impl Form<'_> {
    pub(crate) fn status(&self) -> StatusCode {
        self.refusals
            .first()
            .map(|refusal| status_of(refusal.code()))
            .unwrap_or_default()
    }

    /// Says at the top that something is wrong. A refusal that is about none of `fields` is given there in full.
    pub(crate) fn summary(&self, fields: &[&str]) -> Markup {
        let (placed, general): (Vec<_>, Vec<_>) = self
            .refusals
            .iter()
            .partition(|it| fields.iter().any(|field| it.is_about(field)));
        html! {
            @if !self.refusals.is_empty() {
                div.alert.bad #refusal role="alert" {
                    @for refusal in general { p.sentence { (refusal.message(self.visit.language)) } }
                    @if !placed.is_empty() {
                        p {
                            (self.visit.say(
                                "Nada foi salvo. Corrija os campos marcados.",
                                "Nothing was saved. Correct the marked fields.",
                            ))
                        }
                    }
                }
            }
        }
    }

    pub(crate) fn text(&self, name: &str, label: &str, hint: &str) -> Markup {
        let error = self.error_id(name);
        let input = html! {
            input name=(name) value=(self.typed.get(name)) autocomplete="off"
                aria-invalid=[error.as_ref().map(|_| "true")] aria-describedby=[error];
        };
        self.labelled(name, label, hint, input)
    }

    pub(crate) fn code(&self, name: &str, label: &str, hint: &str, example: &str) -> Markup {
        let error = self.error_id(name);
        let area = html! {
            textarea name=(name) rows="3" placeholder=(example) spellcheck="false"
                aria-invalid=[error.as_ref().map(|_| "true")] aria-describedby=[error] {
                (self.typed.get(name))
            }
        };
        self.labelled(name, label, hint, area)
    }

    pub(crate) fn check(&self, name: &str, label: &str) -> Markup {
        html! {
            label.check.wraps { input type="checkbox" name=(name) checked[!self.typed.get(name).is_empty()]; (label) }
        }
    }

    /// Each option is a value and its text.
    pub(crate) fn select(&self, name: &str, label: &str, options: &[(String, String)]) -> Markup {
        let chosen = self.typed.get(name);
        let select = html! {
            select name=(name) aria-describedby=[self.error_id(name)] {
                @for (value, text) in options { option value=(value) selected[value == chosen] { (text) } }
                // Such as a webhook that has since been deleted.
                @if !chosen.is_empty() && options.iter().all(|(value, _)| value != chosen) {
                    option selected { (chosen) }
                }
            }
        };
        self.labelled(name, label, "", select)
    }

    pub(crate) fn error_id(&self, field: &str) -> Option<String> {
        self.refusals
            .iter()
            .any(|refusal| refusal.is_about(field))
            .then(|| format!("{field}-error"))
    }

    pub(crate) fn error(&self, field: &str) -> Markup {
        html! {
            @if let Some(refusal) = self.refusals.iter().find(|refusal| refusal.is_about(field)) {
                // The label names the field, and a position in a list means nothing on a form.
                @let inner = refusal.field[1..].iter().filter(
                    |step| field == "filter" || step.parse::<usize>().is_err()
                );
                @let inside = Refusal { field: inner.cloned().collect(), ..refusal.clone() };
                p.error id=[self.error_id(field)] { (inside.message(self.visit.language)) }
            }
        }
    }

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
