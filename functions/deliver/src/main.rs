use pombo_deliver::sender::{Sender, resolver::system_lookup};
use pombo_shared::lambda;

fn main() -> std::process::ExitCode {
    lambda::main(async |function| {
        let sender = Sender::new(&function.services.settings, &function.tls, system_lookup());
        function
            .serve(async |services, event| {
                Ok(pombo_deliver::handle(services, &sender, event.payload).await)
            })
            .await
    })
}
