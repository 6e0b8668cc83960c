//! Why Pombo turns something down. A refusal is data until the edge puts it in its reader's
//! language.

use std::{any::Any, fmt, sync::Arc};

use serde::Serialize;

use super::language::Language;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    Invalid,
    NotFound,
    Conflict,
    Forbidden,
    Limit,
}

/// Why something is refused. Each rule declares its own reasons, with `reasons!`.
pub trait Reason: Any + fmt::Debug + Send + Sync {
    /// The kind of refusal, which programs match on.
    fn code(&self) -> Code;
    /// The reason in words, without the field's name.
    fn sentence(&self, language: Language) -> String;

    /// A refusal of `field` for this reason.
    fn about(self, field: &str) -> Refusal
    where
        Self: Sized,
    {
        Refusal::from(self).about(field)
    }
}

/// Input that is turned down: which field, and why.
#[derive(Debug, Clone)]
pub struct Refusal {
    /// The path to the field, from the outside in, as in `["headers", "X-Token"]`. Empty when no
    /// one field is at fault.
    pub field: Vec<String>,
    pub reason: Arc<dyn Reason>,
}

impl Refusal {
    /// Says which field, argument or setting this lies in.
    #[must_use]
    pub fn about(mut self, field: &str) -> Self {
        self.field.insert(0, field.to_owned());
        self
    }

    /// Whether the fault lies in this top-level field, or anywhere inside it.
    pub fn is_about(&self, field: &str) -> bool {
        self.field
            .first()
            .is_some_and(|outermost| outermost == field)
    }

    pub fn code(&self) -> Code {
        self.reason.code()
    }

    /// The reason, if it is of this type.
    pub fn reason_as<Kind: Reason>(&self) -> Option<&Kind> {
        (&*self.reason as &dyn Any).downcast_ref()
    }

    /// The field's path and the reason, as in `headers.X-Token: must be ...`.
    pub fn message(&self, language: Language) -> String {
        let sentence = self.reason.sentence(language);
        if self.field.is_empty() {
            sentence
        } else {
            format!("{}: {sentence}", self.field.join("."))
        }
    }
}

impl<Kind: Reason> From<Kind> for Refusal {
    fn from(reason: Kind) -> Self {
        Self {
            field: Vec::new(),
            reason: Arc::new(reason),
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message(Language::English))
    }
}

impl std::error::Error for Refusal {}

/// Declares an enum of reasons, each with its facts, its code and its sentence in both languages.
///
/// ```text
/// reasons! {
///     pub enum BadSize {
///         Over { most: u32 }: Limit => "passa de {most}", "is over {most}";
///     }
/// }
///
/// // expands to
/// #[derive(Debug)]
/// pub enum BadSize { Over { most: u32 } }
///
/// impl Reason for BadSize {
///     fn code(&self) -> Code {
///         match self { Self::Over { .. } => Code::Limit }
///     }
///
///     fn sentence(&self, language: Language) -> String {
///         match self {
///             Self::Over { most } => {
///                 language.pick(format!("passa de {most}"), format!("is over {most}"))
///             }
///         }
///     }
/// }
/// ```
#[macro_export]
macro_rules! reasons {
    ($(#[$doc:meta])* $visibility:vis enum $name:ident {
        $(
            $variant:ident $({ $($fact:ident: $kind:ty),* })?: $code:ident =>
                $portuguese:literal, $english:literal;
        )*
    }) => {
        $(#[$doc])*
        #[derive(Debug)]
        $visibility enum $name {
            $($variant $({ $($fact: $kind),* })?,)*
        }

        impl $crate::base::refusal::Reason for $name {
            fn code(&self) -> $crate::base::refusal::Code {
                match self {
                    $(Self::$variant { .. } => $crate::base::refusal::Code::$code,)*
                }
            }

            fn sentence(&self, language: $crate::base::language::Language) -> String {
                match self {
                    $(Self::$variant $({ $($fact),* })? => {
                        language.pick(format!($portuguese), format!($english))
                    })*
                }
            }
        }
    };
}

/// A flaw in an event, a setting or the catalogue. Only the producer and the operator read it, and
/// their tools are in English.
#[derive(Debug)]
pub struct Malformed(pub String);

impl Reason for Malformed {
    fn code(&self) -> Code {
        Code::Invalid
    }

    fn sentence(&self, _: Language) -> String {
        self.0.clone()
    }
}

/// Makes a refusal in English alone, from the arguments of `format!`. See [`Malformed`].
///
/// ```text
/// invalid!("has more than {MAX_WAITS} waits")
///
/// // expands to
/// Refusal::from(Malformed(format!("has more than {MAX_WAITS} waits")))
/// ```
#[macro_export]
macro_rules! invalid {
    ($($text:tt)*) => {
        $crate::base::refusal::Refusal::from($crate::base::refusal::Malformed(format!($($text)*)))
    };
}
