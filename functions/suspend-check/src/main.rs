use lambda_runtime::LambdaEvent;
use pombo_shared::lambda;

fn main() -> std::process::ExitCode {
    lambda::main(async |function| {
        function
            .serve(async |services, _: LambdaEvent<serde::de::IgnoredAny>| {
                pombo_suspend_check::handle(services).await
            })
            .await
    })
}
