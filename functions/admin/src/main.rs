use pombo_shared::{lambda, operations::payload::Payload};

fn main() -> std::process::ExitCode {
    lambda::main(async |function| {
        function
            .serve(async |services, event| {
                let Payload(command) = event.payload;
                pombo_admin::invoke(services, command, &event.context.invoked_function_arn).await
            })
            .await
    })
}
