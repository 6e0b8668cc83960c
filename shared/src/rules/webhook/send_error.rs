//! Each way in which an attempt can fail with no status, and what its company should do.

use serde::{Deserialize, Serialize};

use crate::base::language::Language;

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
    ClientCertificateRefused,
    OutsideAuthority,
    TokenUnreachable,
    TokenRefused,
    AwsOff,
    AwsRole,
    AwsDenied,
    AwsMissing,
    AwsTooLarge,
    AwsKey,
    AwsOther,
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
            Self::TokenUnreachable | Self::TokenRefused => "oauth",
            Self::AwsOff
            | Self::AwsRole
            | Self::AwsDenied
            | Self::AwsMissing
            | Self::AwsTooLarge
            | Self::AwsKey
            | Self::AwsOther => "aws",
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
                "O servidor exige um certificado de cliente, e este webhook não tem. Cadastre um, \
                 ou libere esta rota.",
                "The server requires a client certificate, and this webhook has none. Give it one, \
                 or exempt this route.",
            ),
            Self::ClientCertificateRefused => language.pick(
                "O servidor recusou o certificado de cliente. Confira a validade, e se o servidor \
                 confia em quem o emitiu.",
                "The server refused the client certificate. Check that it has not expired, and \
                 that the server trusts its issuer.",
            ),
            Self::OutsideAuthority => language.pick(
                "O certificado do servidor não vem da autoridade deste webhook. Cadastre a raiz \
                 certa, e envie a cadeia completa.",
                "The server's certificate is not from this webhook's trusted authority. Give it \
                 the right root, and serve the whole chain.",
            ),
            Self::TokenUnreachable => language.pick(
                "O servidor de tokens OAuth não respondeu. Confira a URL do token.",
                "The OAuth token server gave no answer. Check the token URL.",
            ),
            Self::TokenRefused => language.pick(
                "O servidor de tokens OAuth não deu um token bearer. Confira o id, o secret, o \
                 escopo e o método, e se a URL é a que responde com um access_token.",
                "The OAuth token server gave no bearer token. Check the client's id, secret, scope \
                 and method, and that the URL is the one that replies with an access_token.",
            ),
            Self::AwsOff => language.pick(
                "O envio para contas da AWS foi desligado. Fale com o suporte.",
                "Sending to AWS accounts has been turned off. Ask support.",
            ),
            Self::AwsRole => language.pick(
                "Não foi possível assumir a role. Confira se ela existe, e se a política de \
                 confiança tem o seu ID externo.",
                "The role could not be assumed. Check that it exists, and that its trust policy \
                 has your external id.",
            ),
            Self::AwsDenied => language.pick(
                "A role não pode enviar para este recurso. Confira a política dela e a do recurso.",
                "The role may not send to this resource. Check its policy and the resource's own.",
            ),
            Self::AwsMissing => language.pick(
                "A fila, o tópico ou o barramento não existe. Confira o ARN.",
                "The queue, topic or bus does not exist. Check the ARN.",
            ),
            Self::AwsTooLarge => language.pick(
                "O evento é grande demais para este recurso. Aumente o tamanho máximo de mensagem, \
                 ou use uma URL.",
                "The event is too large for this resource. Raise its maximum message size, or use \
                 a URL.",
            ),
            Self::AwsKey => language.pick(
                "A chave KMS do recurso não pôde ser usada. Dê à role kms:GenerateDataKey e \
                 kms:Decrypt, e confira se a chave está ativa.",
                "The resource's KMS key could not be used. Give the role kms:GenerateDataKey and \
                 kms:Decrypt, and check that the key is enabled.",
            ),
            Self::AwsOther => language.pick(
                "A AWS não aceitou a mensagem. A resposta da tentativa tem o código do erro.",
                "AWS did not take the message. The attempt's response has the error's code.",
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
                 URL, em subjectAltName.",
                "The server's certificate is for another name. Issue one that covers the host in \
                 the URL, in its subjectAltName.",
            ),
        }
    }
}
