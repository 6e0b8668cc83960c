//! How a webhook's server answered, or why it did not.

use serde::{Deserialize, Serialize};

use crate::base::language::Language;

/// How an attempt ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum AttemptOutcome {
    StatusCode(u16),
    Error(SendError),
}

/// Why no status came back.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SendError {
    Timeout,
    Dns,
    Blocked,
    Connection,
    Closed,
    NotHttp,
    NoHttp1,
    Tls,
    NotTls,
    OldTls,
    OldCiphers,
    ClosedInHandshake,
    Renegotiation,
    ClientCertificate,
    CertificateExpired,
    CertificateUntrusted,
    CertificateName,
}

impl AttemptOutcome {
    pub fn is_success(self) -> bool {
        matches!(self, Self::StatusCode(200..=299))
    }

    /// What happened and what to do about it, for the company to read.
    pub fn sentence(self, language: Language) -> String {
        match self {
            Self::StatusCode(code @ 300..=399) => language.pick(
                format!(
                    "O servidor respondeu HTTP {code}. Redirecionamentos não são seguidos: \
                     cadastre a URL final."
                ),
                format!(
                    "The server answered HTTP {code}. Redirects are not followed: register the \
                     final URL."
                ),
            ),
            Self::StatusCode(505) => language.pick(
                "O servidor respondeu HTTP 505. É preciso HTTP/1.1: ative-o ao lado do HTTP/2."
                    .to_owned(),
                "The server answered HTTP 505. HTTP/1.1 is needed: turn it on beside HTTP/2."
                    .to_owned(),
            ),
            Self::StatusCode(code) => language.pick(
                format!("O servidor respondeu HTTP {code}."),
                format!("The server answered HTTP {code}."),
            ),
            Self::Error(error) => error.sentence(language).to_owned(),
        }
    }
}

impl std::fmt::Display for AttemptOutcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::StatusCode(code) => code.fmt(f),
            Self::Error(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for SendError {}

impl SendError {
    /// The error's kind, from a short list that programs may match on. The sentence tells the cases
    /// of one kind apart.
    pub fn kind(self) -> &'static str {
        match self {
            Self::Timeout => "timeout",
            Self::Dns => "dns",
            Self::Blocked => "blocked",
            Self::Connection | Self::Closed | Self::ClosedInHandshake => "connection",
            Self::NotHttp | Self::NoHttp1 => "protocol",
            _ => "tls",
        }
    }

    pub fn sentence(self, language: Language) -> &'static str {
        match self {
            Self::Timeout => language.pick(
                "O servidor não respondeu a tempo. Responda 2xx logo e processe o evento depois.",
                "The server did not answer in time. Answer 2xx at once and do the work afterwards.",
            ),
            Self::Dns => language.pick(
                "O nome do servidor não foi encontrado. Confira a URL e os registros de DNS.",
                "The host name could not be resolved. Check the URL and its DNS records.",
            ),
            Self::Blocked => language.pick(
                "A URL leva a um endereço que não é permitido. Use uma URL https pública.",
                "The URL leads to an address that is not allowed. Use a public https URL.",
            ),
            Self::Connection => language.pick(
                "Não foi possível conectar. Confira se o servidor está no ar e se o firewall \
                 libera a porta.",
                "Could not connect. Check that the server is running and that its firewall opens \
                 the port.",
            ),
            Self::Closed => language.pick(
                "O servidor fechou a conexão sem responder. Procure uma queda nos logs dele ou do \
                 proxy.",
                "The server closed the connection without answering. Look for a crash in its logs \
                 or its proxy's.",
            ),
            Self::NotHttp => language.pick(
                "A resposta não é HTTP/1.1 válido, ou seus cabeçalhos são grandes demais. É \
                 preciso HTTP/1.1, e só HTTP/2 não basta. Confira a porta e o proxy.",
                "The reply is not valid HTTP/1.1, or its headers are too large. HTTP/1.1 is \
                 needed, and HTTP/2 alone will not do. Check the port and any proxy.",
            ),
            Self::NoHttp1 => language.pick(
                "O servidor recusou o protocolo oferecido. É preciso HTTP/1.1: ative-o ao lado do \
                 HTTP/2.",
                "The server refused the protocol on offer. HTTP/1.1 is needed: turn it on beside \
                 HTTP/2.",
            ),
            Self::Tls => language.pick(
                "A conexão TLS falhou. Procure a causa nos logs de TLS do servidor ou do proxy.",
                "The TLS connection failed. Look for the cause in the TLS logs of the server or \
                 its proxy.",
            ),
            Self::NotTls => language.pick(
                "A porta respondeu, mas não com TLS. Confira se ela serve https, e não http.",
                "The port answered, but not with TLS. Check that it serves https and not http.",
            ),
            Self::OldTls => language.pick(
                "O servidor só aceita versões antigas de TLS. Ative o TLS 1.2 ou mais novo.",
                "The server takes only old versions of TLS. Turn on TLS 1.2 or newer.",
            ),
            Self::OldCiphers => language.pick(
                "O servidor recusou as cifras oferecidas. Ative ECDHE com AES-GCM, e confira se \
                 ele atende este nome.",
                "The server refused the ciphers on offer. Turn on ECDHE with AES-GCM, and check \
                 that it serves this host name.",
            ),
            Self::ClosedInHandshake => language.pick(
                "O servidor aceitou a conexão e a fechou durante a negociação TLS. Confira o \
                 certificado e as cifras deste nome.",
                "The server took the connection and hung up in the TLS handshake. Check this host \
                 name's certificate and ciphers.",
            ),
            Self::Renegotiation => language.pick(
                "O servidor pediu renegociação de TLS, que não é aceita. Tire desta rota as regras \
                 de TLS próprias.",
                "The server asked for a TLS renegotiation, which is not supported. Remove this \
                 path's own TLS rules.",
            ),
            Self::ClientCertificate => language.pick(
                "O servidor exige um certificado de cliente, e nenhum é enviado. Libere esta rota \
                 e verifique a assinatura.",
                "The server requires a client certificate, and none is sent. Exempt this route, \
                 and verify the signature instead.",
            ),
            Self::CertificateExpired => language.pick(
                "O certificado do servidor expirou ou ainda não é válido. Renove-o.",
                "The server's certificate has expired or is not valid yet. Renew it.",
            ),
            Self::CertificateUntrusted => language.pick(
                "O certificado do servidor não é confiável. Use um de autoridade pública e envie a \
                 cadeia completa.",
                "The server's certificate is not trusted. Use one from a public authority and \
                 serve the whole chain.",
            ),
            Self::CertificateName => language.pick(
                "O certificado do servidor é de outro nome. Emita um que inclua o nome usado na \
                 URL.",
                "The server's certificate is for another name. Issue one that covers the host in \
                 the URL.",
            ),
        }
    }
}
