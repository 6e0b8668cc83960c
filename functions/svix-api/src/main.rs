use lambda_http::{Request, service_fn};
use pombo_shared::lambda;

fn main() -> std::process::ExitCode {
    lambda::main(async |function| {
        let respond = async |request: Request| {
            let request = request.map(axum::body::Body::new);
            let response = pombo_svix_api::handle(&function.services, request).await;
            function.print_metrics();
            Ok::<_, std::convert::Infallible>(response)
        };
        lambda_http::run(service_fn(respond)).await
    })
}
