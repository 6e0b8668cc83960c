//! Reads a typed request from JSON, with refusals that name the argument and never quote a secret.

use heck::ToLowerCamelCase;
use serde_json::{Map, Value};

use super::schemas::Schemas;
use crate::{
    base::{
        refusal::{Reason, Refusal},
        text::{Quoted, nearest, quoted_name},
    },
    reasons,
};

reasons! {
    pub enum BadArgument {
        NotAnObject: Invalid =>
            "a requisição deve ser um objeto JSON", "the request must be a JSON object";
        Required: Invalid => "é obrigatório", "is required";
        Unknown { name: Quoted, known: String }: Invalid =>
            "argumento desconhecido {name}; os aceitos são: {known}",
            "unknown argument {name}; this takes: {known}";
        Misspelled { name: Quoted, meant: String }: Invalid =>
            "argumento desconhecido {name}; seria {meant}?",
            "unknown argument {name}; did you mean {meant}?";
        Unwanted { name: Quoted }: Invalid =>
            "argumento desconhecido {name}; nenhum é aceito aqui",
            "unknown argument {name}; this takes none";
        Empty: Invalid => "não pode ser vazio", "cannot be empty";
        NotText: Invalid => "deve ser um texto", "must be a string";
        NotBoolean: Invalid => "deve ser true ou false", "must be true or false";
        NotList: Invalid => "deve ser uma lista", "must be a list";
        NotObject: Invalid => "deve ser um objeto JSON", "must be a JSON object";
        OutOfRange { least: u32, most: u32 }: Invalid =>
            "deve ser um número inteiro de {least} a {most}",
            "must be a whole number from {least} to {most}";
        Excludes { other: &'static str }: Invalid =>
            "não pode vir junto com {other}", "cannot be given together with {other}";
    }
}

/// A type that a request's field may have.
pub trait Argument: Sized {
    /// Whether the value in `name=value`, on a command line or in a query, is plain text. Otherwise
    /// it is JSON.
    const IS_TEXT: bool = true;

    /// Reads a value that is present and not null.
    fn read(value: Value) -> Result<Self, Refusal>;

    /// Its JSON Schema, for the OpenAPI document.
    fn schema(schemas: &mut Schemas) -> Value;

    /// Its value when it is left out. `None` makes the argument required.
    fn when_absent() -> Option<Self> {
        None
    }

    /// Its value when it is null. For most types, that is the same as leaving it out.
    fn when_null() -> Option<Self> {
        Self::when_absent()
    }
}

/// Describes one argument of a request, for `help`, the command line and the OpenAPI document.
pub struct Field {
    pub name: String,
    pub description: String,
    pub is_required: bool,
    pub is_text: bool,
    pub schema: fn(&mut Schemas) -> Value,
}

impl Field {
    pub fn of<T: Argument>(rust_name: &str, comment: &[&str]) -> Self {
        Self {
            name: rust_name.to_lower_camel_case(),
            description: comment.concat().trim().to_owned(),
            is_required: T::when_absent().is_none(),
            is_text: T::IS_TEXT,
            schema: T::schema,
        }
    }
}

/// A struct that is read from a JSON object. `request!` implements it.
pub trait Request: Sized {
    fn fields() -> Vec<Field>;

    /// Takes its own fields out of `arguments`, and leaves the rest.
    fn take(arguments: &mut Arguments) -> Result<Self, Refusal>;

    /// Reads a whole object, and refuses an argument that is not one of its fields.
    fn read(json: Value) -> Result<Self, Refusal> {
        Arguments::new(json)?.all()
    }
}

/// The arguments that have yet to be read, by their names in camel case.
pub struct Arguments(pub Map<String, Value>);

impl Arguments {
    pub fn new(json: Value) -> Result<Self, Refusal> {
        if let Value::Object(arguments) = json {
            Ok(Self(arguments))
        } else {
            Err(BadArgument::NotAnObject.into())
        }
    }

    /// Removes one argument and reads it. A refusal names the argument.
    pub fn take<T: Argument>(&mut self, rust_name: &str) -> Result<T, Refusal> {
        let name = rust_name.to_lower_camel_case();
        let value = match self.0.swap_remove(&name) {
            None => T::when_absent(),
            Some(Value::Null) => T::when_null(),
            Some(value) => return T::read(value).map_err(|cause| cause.about(&name)),
        };
        value.ok_or_else(|| BadArgument::Required.about(&name))
    }

    /// Reads all that is left as one request. An unknown argument is refused, unless it is null,
    /// which counts as absent.
    pub fn all<Typed: Request>(mut self) -> Result<Typed, Refusal> {
        let known: Vec<String> = Typed::fields()
            .into_iter()
            .map(|field| field.name)
            .collect();
        for (name, value) in &self.0 {
            if !value.is_null() && !known.contains(name) {
                return Err(unknown(name, &known).into());
            }
        }
        Typed::take(&mut self)
    }
}

/// The refusal of an unknown argument. It suggests a name that is within two edits, or else lists
/// them all.
fn unknown(given: &str, known: &[String]) -> BadArgument {
    let name = quoted_name(given);
    let candidates = known.iter().map(String::as_str).chain(["companyId"]);
    if let Some((meant, edits)) = nearest(given, candidates)
        && edits <= 2
        && meant != given
        && given.len() > 3
    {
        let meant = meant.to_owned();
        return BadArgument::Misspelled { name, meant };
    }

    if known.is_empty() {
        BadArgument::Unwanted { name }
    } else {
        let known = known.join(", ");
        BadArgument::Unknown { name, known }
    }
}

/// Declares a struct that is read from arguments. `..name: Other` takes in the fields of another.
///
/// ```text
/// request! {
///     pub struct ListThings {
///         /// One webhook to show.
///         webhook_id: Option<WebhookId>,
///         ..paging: Paging,
///     }
/// }
/// ```
///
/// expands to
///
/// ```text
/// pub struct ListThings {
///     /// One webhook to show.
///     pub webhook_id: Option<WebhookId>,
///     pub paging: Paging,
/// }
///
/// impl Request for ListThings {
///     fn fields() -> Vec<Field> {
///         let own = [Field::of::<Option<WebhookId>>("webhook_id", &[" One webhook to show."])];
///         own.into_iter().chain(Paging::fields()).collect()
///     }
///
///     fn take(arguments: &mut Arguments) -> Result<Self, Refusal> {
///         Ok(Self {
///             webhook_id: arguments.take("webhook_id")?,
///             paging: Paging::take(arguments)?,
///         })
///     }
/// }
/// ```
#[macro_export]
macro_rules! request {
    ($(#[doc = $doc:literal])* $visibility:vis struct $name:ident {
        $($(#[doc = $comment:literal])* $field:ident: $kind:ty,)*
        $(..$rest:ident: $others:ty),* $(,)?
    }) => {
        $(#[doc = $doc])*
        $visibility struct $name {
            $($(#[doc = $comment])* $visibility $field: $kind,)*
            $($visibility $rest: $others,)*
        }

        // The block keeps these imports out of the caller's module.
        const _: () = {
            use $crate::{
                base::refusal::Refusal,
                operations::arguments::{Arguments, Field, Request},
            };

            impl Request for $name {
                fn fields() -> Vec<Field> {
                    let own = [$(Field::of::<$kind>(stringify!($field), &[$($comment),*])),*];
                    own.into_iter()$(.chain(<$others>::fields()))*.collect()
                }

                fn take(_arguments: &mut Arguments) -> std::result::Result<Self, Refusal> {
                    Ok(Self {
                        $($field: _arguments.take(stringify!($field))?,)*
                        $($rest: <$others>::take(_arguments)?,)*
                    })
                }
            }
        };
    };
    // The same on one line, with no comma after the last field.
    ($(#[doc = $doc:literal])* $visibility:vis struct $name:ident {
        $($field:ident: $kind:ty),+
    }) => {
        $crate::request! { $(#[doc = $doc])* $visibility struct $name { $($field: $kind,)+ } }
    };
}
