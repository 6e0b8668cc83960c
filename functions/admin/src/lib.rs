//! Runs one JSON command. IAM is the only guard: whoever may invoke this function with no alias is
//! the operator.
#![doc(hidden)]

mod permission;
mod widget;
mod widget_html;
mod widget_status;
mod widget_trace;

use self::permission::Permission;
use pombo_shared::{
    aws::fault::Fault,
    base::{language::Language, text::printable_lines},
    invalid,
    operations::{
        arguments::Arguments,
        caller::Caller,
        error::{Error, RefusalView},
        help::command_named,
    },
    services::Services,
};
use serde_json::{Value, json};

/// Answers an invocation, which is a command unless it comes from the dashboard's widget.
pub async fn invoke(services: &Services, event: Value, function_arn: &str) -> Result<Value, Fault> {
    // CloudWatch sends `describe` to ask for a widget's documentation.
    if event.get("describe").is_some() {
        return Ok(widget::HELP.into());
    }
    let permission = Permission::of(function_arn);
    if event.get("widgetContext").is_none() {
        return answer(services, permission, event).await;
    }

    let buttons = widget_html::Buttons { function_arn };
    let html = match Box::pin(widget::answer(services, permission, event, &buttons)).await {
        Ok(html) => html,
        Err(Error::Refused(refusal)) => maud::html! { p { (refusal) } (buttons.finder("")) },
        Err(Error::Fault(fault)) => return Err(fault),
    };
    Ok(printable_lines(&html.into_string()).into())
}

/// Runs one command as the operator. A refusal is an ordinary reply, and only a fault fails the
/// invocation.
pub async fn handle(services: &Services, request: Value) -> Result<Value, Fault> {
    answer(services, Permission::Operator, request).await
}

/// Runs a command, and turns a refusal into the reply `{"error": ..}`.
async fn answer(
    services: &Services,
    permission: Permission<'_>,
    request: Value,
) -> Result<Value, Fault> {
    match run(services, permission, request).await {
        Ok(reply) => Ok(reply),
        Err(Error::Refused(refusal)) => {
            Ok(json!({"error": RefusalView::new(&refusal, Language::English)}))
        }
        Err(Error::Fault(fault)) => Err(fault),
    }
}

async fn run(
    services: &Services,
    permission: Permission<'_>,
    request: Value,
) -> Result<Value, Error> {
    let mut arguments = Arguments::new(request)?;
    let Some(name) = arguments.take::<Option<String>>("command")? else {
        let cause = invalid!(r#"is required; try {{"command": "help"}}"#);
        return Err(cause.about("command").into());
    };
    let command = command_named(&name).map_err(|cause| cause.about("command"))?;
    permission.require(command)?;

    let caller = Caller::operator(services, arguments.take("companyId")?);
    (command.run)(&caller, arguments.0.into()).await
}
