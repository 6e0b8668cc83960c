//! Each way in which TLS fails gets the advice that would mend it.

use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpListener,
};
use tokio_rustls::rustls::{
    RootCertStore, ServerConfig,
    crypto::aws_lc_rs,
    server::WebPkiClientVerifier,
    version::{TLS12, TLS13},
};

use crate::support::{
    App, assert_contains,
    bad_server::{OK, Then, attempt_at, serve},
    text,
};

fn authority() -> CertifiedIssuer<'static, KeyPair> {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority
        .distinguished_name
        .push(rcgen::DnType::CommonName, "Test authority");
    CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap()
}

#[tokio::test]
async fn each_kind_of_bad_certificate_is_named() {
    let authority = authority();
    let app = App::start().await.trusting(authority.der());

    for (name, host, last_year, is_issued, sentence) in [
        ("good", "receiver.test", 4000, true, None),
        ("expired", "receiver.test", 2001, true, Some("has expired")),
        (
            "self-signed",
            "receiver.test",
            4000,
            false,
            Some("is not trusted"),
        ),
        (
            "wrong-name",
            "other.test",
            4000,
            true,
            Some("is for another name"),
        ),
    ] {
        let mut details = CertificateParams::new([host.to_owned()]).unwrap();
        let key = KeyPair::generate().unwrap();
        details.not_after = rcgen::date_time_ymd(last_year, 1, 1);
        let certificate = if is_issued {
            details.signed_by(&key, &authority)
        } else {
            details.self_signed(&key)
        };
        let tls = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap();
        let tls = tls
            .with_no_client_auth()
            .with_single_cert(vec![certificate.unwrap().into()], key.into());
        let (port, _) = serve(
            format!("{OK}Content-Length: 0\r\n\r\n"),
            Then::Hang,
            Some(Arc::new(tls.unwrap()).into()),
        )
        .await;

        let (status, attempt) =
            attempt_at(&app, name, format!("https://receiver.test:{port}/")).await;

        assert_eq!(
            status,
            if sentence.is_some() {
                "retrying"
            } else {
                "delivered"
            },
            "{name}: {attempt}"
        );
        if let Some(sentence) = sentence {
            assert_eq!(attempt["error"]["kind"], "tls");
            assert_contains(text(&attempt["error"]["message"]), sentence);
        }
    }
}

#[tokio::test]
async fn a_required_client_certificate_is_named_and_an_optional_one_is_no_failure() {
    let authority = authority();
    let provider = Arc::new(aws_lc_rs::default_provider());
    let app = App::start().await.trusting(authority.der());
    for (number, (version, is_required)) in [(&TLS12, true), (&TLS13, true), (&TLS13, false)]
        .into_iter()
        .enumerate()
    {
        let key = KeyPair::generate().unwrap();
        let certificate = CertificateParams::new(["receiver.test".to_owned()])
            .unwrap()
            .signed_by(&key, &authority)
            .unwrap();
        let mut roots = RootCertStore::empty();
        roots.add(authority.der().clone()).unwrap();
        let clients = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone());
        let clients = if is_required {
            clients
        } else {
            clients.allow_unauthenticated()
        }
        .build()
        .unwrap();
        let tls = ServerConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(&[version])
            .unwrap();
        let tls = tls
            .with_client_cert_verifier(clients)
            .with_single_cert(vec![certificate.into()], key.into())
            .unwrap();
        let (port, _) = serve(
            format!("{OK}Content-Length: 0\r\n\r\n"),
            Then::Hang,
            Some(Arc::new(tls).into()),
        )
        .await;

        let (status, attempt) = attempt_at(
            &app,
            &number.to_string(),
            format!("https://receiver.test:{port}/"),
        )
        .await;

        if is_required {
            assert_contains(
                text(&attempt["error"]["message"]),
                "requires a client certificate",
            );
        } else {
            assert_eq!(status, "delivered");
        }
    }
}

#[tokio::test]
async fn each_answer_to_the_first_hello_gets_its_own_advice() {
    let app = App::start().await;
    let alert = |description| vec![21, 3, 1, 0, 2, 2, description];
    for (name, answer, advice) in [
        ("hangs-up", Vec::new(), "hung up in the TLS handshake"),
        ("old-ciphers", alert(40), "ECDHE with AES-GCM"),
        ("old-version", alert(70), "TLS 1.2 or newer"),
        ("unknown-name", alert(112), "for another name"),
        ("only-http-2", alert(120), "HTTP/1.1 is needed"),
        (
            "plain-http",
            b"HTTP/1.1 400 Bad Request\r\n\r\n".to_vec(),
            "not with TLS",
        ),
    ] {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!(
            "https://receiver.test:{}/",
            listener.local_addr().unwrap().port()
        );
        tokio::spawn(async move {
            let (mut stream, _) = listener.accept().await.unwrap();
            stream
                .read_buf(&mut Vec::with_capacity(8192))
                .await
                .unwrap();
            stream.write_all(&answer).await.unwrap();
        });

        assert_contains(
            text(&attempt_at(&app, name, url).await.1["error"]["message"]),
            advice,
        );
    }
}

#[tokio::test]
async fn a_server_with_only_http_2_is_told_that_http_1_is_needed() {
    let authority = authority();
    let app = App::start().await.trusting(authority.der());
    let key = KeyPair::generate().unwrap();
    let certificate = CertificateParams::new(["receiver.test".to_owned()])
        .unwrap()
        .signed_by(&key, &authority);
    let tls = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
    let tls = tls
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth();
    let mut tls = tls
        .with_single_cert(vec![certificate.unwrap().into()], key.into())
        .unwrap();
    let settings_frame = "\0\0\0\u{4}\0\0\0\0\0";

    for (name, protocols, reply) in [
        (
            "refuses-in-the-handshake",
            vec![b"h2".to_vec()],
            format!("{OK}\r\n"),
        ),
        ("answers-in-frames", Vec::new(), settings_frame.to_owned()),
    ] {
        tls.alpn_protocols = protocols;
        let (port, _) = serve(reply, Then::Hang, Some(Arc::new(tls.clone()).into())).await;

        let (_, attempt) = attempt_at(&app, name, format!("https://receiver.test:{port}/")).await;

        assert_eq!(attempt["error"]["kind"], "protocol", "{name}");
        assert_contains(text(&attempt["error"]["message"]), "HTTP/1.1 is needed");
    }
}
