//! An operation is declared once. Its dispatch, its help, its access check and its OpenAPI entry
//! all follow from that.

use futures::future::BoxFuture;
use heck::ToLowerCamelCase;
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    arguments::{BadArgument, Field, Request},
    caller::{AnyCompany, Caller, Role, Scope},
    error::Result,
};
use crate::base::refusal::Reason;

/// Something that people can do, as a typed request. `commands!` implements it.
pub trait Operation: Request + Send + 'static {
    /// Whether it needs a company.
    type Scope: Scope;
    type Reply: Serialize + Send;
    /// The lowest role that may run it.
    const ACCESS: Role;
    /// The type's name. In camel case, it names the command and its audit entries.
    const RUST_NAME: &str;
    /// The lines of its doc comment, which `help` and the OpenAPI document show.
    const COMMENT: &[&str];

    /// Arguments for `help` and the console's test event.
    fn example() -> Value;

    /// Runs it with no check of access. Use `Caller::run`, which checks first.
    fn start<'a>(self, caller: Caller<'a, Self::Scope>) -> BoxFuture<'a, Result<Self::Reply>>;
}

impl Caller<'_, AnyCompany> {
    /// Runs an operation, if the caller has the role and the company that it needs.
    pub async fn run<Op: Operation>(&self, operation: Op) -> Result<Op::Reply> {
        self.require(Op::ACCESS)?;
        let company = Op::Scope::of(self.company.clone())
            .ok_or_else(|| BadArgument::Required.about("companyId"))?;

        let caller = Caller {
            services: self.services,
            company,
            role: self.role,
            language: self.language,
            actor: self.actor.clone(),
            polled_webhook: self.polled_webhook.clone(),
            action: Op::RUST_NAME,
        };
        operation.start(caller).await
    }

    /// Runs an operation from arguments in JSON. Access is checked before they are read.
    pub async fn run_with<Op: Operation>(&self, arguments: Value) -> Result<Op::Reply> {
        self.require(Op::ACCESS)?;
        self.run(Op::read(arguments)?).await
    }
}

/// An operation whose type is not known until a request names it.
pub struct Command {
    pub name: String,
    pub description: String,
    pub access: Role,
    pub needs_company: bool,
    pub fields: fn() -> Vec<Field>,
    pub example: fn() -> Value,
    pub run: for<'a> fn(&'a Caller<'a, AnyCompany>, Value) -> BoxFuture<'a, Result<Value>>,
}

impl Command {
    /// Describes an operation, and wraps it to take and return JSON.
    pub fn of<Op: Operation>() -> Self {
        Self {
            name: Op::RUST_NAME.to_lower_camel_case(),
            description: Op::COMMENT.concat().trim().to_owned(),
            access: Op::ACCESS,
            needs_company: Op::Scope::NEEDS_COMPANY,
            fields: Op::fields,
            example: Op::example,
            run: |caller, arguments| {
                Box::pin(async { Ok(json!(caller.run_with::<Op>(arguments).await?)) })
            },
        }
    }
}

/// Declares a noun's operations. Each needs an `async fn run(self, caller) -> Result<Reply>`.
///
/// ```text
/// commands! {
///     /// Shows a webhook and its streak.
///     GetWebhook { webhook_id: WebhookId } -> WebhookReply,
///     access: Reader, scope: OneCompany, example: {"webhookId": "wh_ID"};
/// }
/// ```
///
/// expands to
///
/// ```text
/// request! {
///     /// Shows a webhook and its streak.
///     pub struct GetWebhook { webhook_id: WebhookId }
/// }
///
/// impl Operation for GetWebhook {
///     type Scope = OneCompany;
///     type Reply = WebhookReply;
///     const ACCESS: Role = Role::Reader;
///     const RUST_NAME: &str = "GetWebhook";
///     const COMMENT: &[&str] = &[" Shows a webhook and its streak."];
///
///     fn example() -> Value {
///         json!({"webhookId": "wh_ID"})
///     }
///
///     fn start<'a>(self, caller: Caller<'a, OneCompany>) -> BoxFuture<'a, Result<WebhookReply>> {
///         Box::pin(async move { self.run(&caller).await })
///     }
/// }
///
/// // One for the whole block. `help::COMMANDS` gathers those of all nouns.
/// pub(crate) fn declared() -> Vec<Command> {
///     vec![Command::of::<GetWebhook>()]
/// }
/// ```
macro_rules! commands {
    ($(
        $(#[doc = $doc:literal])* $name:ident { $($fields:tt)* } -> $reply:ty,
        access: $access:ident, scope: $scope:ident, example: $example:tt;
    )*) => {
        $crate::operations::command::operations! {$(
            $(#[doc = $doc])* $name { $($fields)* } -> $reply,
            access: $access, scope: $scope, example: $example;
        )*}

        pub(crate) fn declared() -> Vec<$crate::operations::command::Command> {
            vec![$($crate::operations::command::Command::of::<$name>()),*]
        }
    };
}

/// The same without `declared`, for operations that no command names. Only code can run them.
macro_rules! operations {
    ($(
        $(#[doc = $doc:literal])* $name:ident { $($fields:tt)* } -> $reply:ty,
        access: $access:ident, scope: $scope:ident, example: $example:tt;
    )*) => {
        $(
            $crate::request! { $(#[doc = $doc])* pub struct $name { $($fields)* } }

            impl $crate::operations::command::Operation for $name {
                type Scope = $crate::operations::caller::$scope;
                type Reply = $reply;
                const ACCESS: $crate::operations::caller::Role =
                    $crate::operations::caller::Role::$access;
                const RUST_NAME: &str = stringify!($name);
                const COMMENT: &[&str] = &[$($doc),*];

                fn example() -> serde_json::Value {
                    serde_json::json!($example)
                }

                fn start<'a>(
                    self,
                    caller: $crate::operations::caller::Caller<'a, Self::Scope>,
                ) -> futures::future::BoxFuture<'a, $crate::operations::error::Result<$reply>> {
                    Box::pin(async move { self.run(&caller).await })
                }
            }
        )*
    };
}

pub(crate) use commands;
pub(crate) use operations;
