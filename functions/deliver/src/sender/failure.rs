//! Sorts the HTTP client's errors into the causes that a company can act on.

use std::{error::Error, io};

use pombo_shared::{aws::fault::causes, rules::webhook::outcome::SendError};
use rustls::{
    AlertDescription as Alert, CertificateError as Certificate, Error as TlsError, PeerIncompatible,
};

use super::own_fault::{PostError, check_for_shortage};

/// What a finished TLS handshake showed, which explains an alert that comes later.
#[derive(Clone, Copy, Default)]
pub(super) struct Handshake {
    pub(super) wants_certificate: bool,
    pub(super) may_renegotiate: bool,
}

/// Explains a failure to open a TCP connection. `has_ipv6` says whether any address was IPv6.
pub(super) fn in_connecting(error: &(dyn Error + 'static), has_ipv6: bool) -> PostError {
    let Some(cause) = causes(error).find_map(|cause| cause.downcast_ref::<io::Error>()) else {
        return SendError::Connection.into();
    };
    if let Err(shortage) = check_for_shortage(cause) {
        return shortage;
    }
    match cause.kind() {
        io::ErrorKind::TimedOut => SendError::Timeout.into(),
        // This machine has no port left. For IPv6 the same error may only mean that it has no such
        // address.
        io::ErrorKind::AddrNotAvailable if !has_ipv6 => PostError::Own(cause.to_string()),
        _ => SendError::Connection.into(),
    }
}

/// Explains a failed TLS handshake.
pub(super) fn in_handshake(error: &io::Error, wants_certificate: bool) -> SendError {
    let tls_error = causes(error).find_map(|cause| cause.downcast_ref::<TlsError>());
    if let Some(TlsError::InvalidCertificate(problem)) = tls_error {
        return of_certificate(problem);
    }
    // Servers refuse a missing client certificate in many ways.
    if wants_certificate {
        return SendError::ClientCertificate;
    }
    match tls_error {
        None => SendError::ClosedInHandshake,
        Some(TlsError::InvalidMessage(_)) => SendError::NotTls,
        Some(TlsError::AlertReceived(Alert::NoApplicationProtocol)) => SendError::NoHttp1,
        Some(TlsError::AlertReceived(Alert::UnrecognisedName)) => SendError::CertificateName,
        Some(TlsError::AlertReceived(Alert::HandshakeFailure | Alert::InsufficientSecurity)) => {
            SendError::OldCiphers
        }
        Some(
            TlsError::AlertReceived(Alert::ProtocolVersion)
            | TlsError::PeerIncompatible(PeerIncompatible::ServerDoesNotSupportTls12Or13),
        ) => SendError::OldTls,
        Some(_) => SendError::Tls,
    }
}

/// Explains a failure between the start of the request and the head of the reply.
pub(super) fn in_exchange(error: &hyper::Error, handshake: Handshake) -> SendError {
    let tls_error = causes(error).find_map(|cause| cause.downcast_ref::<TlsError>());
    match tls_error {
        None if error.is_parse() => SendError::NotHttp,
        None => SendError::Closed,
        // In TLS 1.3 the server judges the missing certificate after the client has finished.
        Some(_) if handshake.wants_certificate => SendError::ClientCertificate,
        Some(TlsError::AlertReceived(Alert::HandshakeFailure | Alert::NoRenegotiation))
            if handshake.may_renegotiate =>
        {
            SendError::Renegotiation
        }
        Some(_) => SendError::Tls,
    }
}

fn of_certificate(problem: &Certificate) -> SendError {
    match problem {
        Certificate::Expired
        | Certificate::ExpiredContext { .. }
        | Certificate::NotValidYet
        | Certificate::NotValidYetContext { .. } => SendError::CertificateExpired,
        Certificate::NotValidForName | Certificate::NotValidForNameContext { .. } => {
            SendError::CertificateName
        }
        _ => SendError::CertificateUntrusted,
    }
}
