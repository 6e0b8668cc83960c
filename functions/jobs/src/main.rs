use pombo_shared::lambda;

fn main() -> std::process::ExitCode {
    lambda::main(async |function| {
        function
            .serve(async |services, event| Ok(pombo_jobs::handle(services, event.payload).await))
            .await
    })
}
