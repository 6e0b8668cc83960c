//! A webhook's client certificate, and the authority that it trusts.

use rustls::{
    RootCertStore,
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    sign::CertifiedKey,
};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use x509_parser::{certificate::X509Certificate, prelude::FromDer};

use crate::{
    base::{
        refusal::{Reason, Refusal},
        text::{digest, printable},
        time::Time,
    },
    reasons,
};

/// Room for a chain or a bundle of about ten, and for an RSA key of 8,192 bits.
const MAX_PEM_BYTES: usize = 20 * 1024;
const MAX_SUBJECT_BYTES: usize = 200;

reasons! {
    enum BadPem {
        TooLarge: Invalid =>
            "tem mais de {MAX_PEM_BYTES} bytes", "has more than {MAX_PEM_BYTES} bytes";
        NoCertificate: Invalid =>
            "não tem um certificado legível em PEM, de -----BEGIN CERTIFICATE----- a -----END \
             CERTIFICATE-----; converta um .cer com: openssl x509 -inform der -in cert.cer, e um \
             .pfx com: openssl pkcs12 -in cert.pfx -nokeys",
            "has no readable certificate in PEM, from -----BEGIN CERTIFICATE----- to -----END \
             CERTIFICATE-----; convert a .cer with: openssl x509 -inform der -in cert.cer, and a \
             .pfx with: openssl pkcs12 -in cert.pfx -nokeys";
        Expired { at: Time }: Invalid => "expirou em {at}", "expired at {at}";
        NotYetValid { at: Time }: Invalid =>
            "só vale a partir de {at}", "is not valid until {at}";
        Encrypted: Invalid =>
            "está protegida por senha; tire-a com: openssl pkey -in key.pem -out plain.pem",
            "has a passphrase; remove it with: openssl pkey -in key.pem -out plain.pem";
        OpenSsh: Invalid =>
            "está no formato do OpenSSH; converta com: ssh-keygen -p -N '' -m PKCS8 -f key",
            "is in OpenSSH's form; convert it with: ssh-keygen -p -N '' -m PKCS8 -f key";
        NoKey: Invalid =>
            "não tem uma chave privada legível em PEM; extraia a de um .pfx com: openssl pkcs12 \
             -in cert.pfx -nocerts -noenc, ou converta um .der com: openssl pkey -inform der -in \
             key.der",
            "has no readable private key in PEM; take one out of a .pfx with: openssl pkcs12 -in \
             cert.pfx -nocerts -noenc, or convert a .der with: openssl pkey -inform der -in \
             key.der";
        KindOfKey: Invalid =>
            "deve ser RSA de 2.048 a 8.192 bits, ECDSA P-256, P-384 ou P-521, ou Ed25519",
            "must be RSA of 2,048 to 8,192 bits, ECDSA P-256, P-384 or P-521, or Ed25519";
        OtherKey: Invalid =>
            "não é a chave do primeiro certificado; se há uma cadeia, o seu vem antes dela",
            "is not the first certificate's key; if there is a chain, your own goes before it";
    }
}

/// One or more certificates. The webhook's item holds only these facts, since ingest reads it for
/// every batch, and the certificates have an item of their own.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Certificates {
    /// Of the first.
    pub subject: String,
    /// Of a chain, when its first certificate expires. Of authorities, when the last one does.
    pub expires_at: Time,
    /// Tells these certificates from any others.
    pub digest: String,
    /// The certificates in DER. Present only between reading an argument and storing it.
    #[serde(skip)]
    pub(crate) unsaved: Option<Vec<CertificateDer<'static>>>,
}

/// What a certificate says of itself.
struct Facts {
    subject: String,
    valid_from: Time,
    expires_at: Time,
}

impl Certificates {
    /// Reads a client's chain, and checks it against its key. Returns the key in plain PEM.
    pub(crate) fn of_client(
        chain: &str,
        key: &SecretString,
        now: Time,
    ) -> Result<(Self, SecretString), Refusal> {
        let about_chain = |cause: BadPem| cause.about("certificate");
        let chain = read_certificates(chain).map_err(about_chain)?;
        let own = Facts::of(&chain[0]).map_err(about_chain)?;
        if now < own.valid_from {
            return Err(about_chain(BadPem::NotYetValid { at: own.valid_from }));
        }
        if own.expires_at <= now {
            return Err(about_chain(BadPem::Expired { at: own.expires_at }));
        }

        let key = only_the_key(key.expose_secret()).map_err(|cause| cause.about("privateKey"))?;
        certified_key(chain.clone(), &key)?;
        Ok((Self::new(own.subject, own.expires_at, chain), key))
    }

    /// Reads one or more authorities.
    pub(crate) fn of_authorities(pem: &str, now: Time) -> Result<Self, Refusal> {
        let authorities = read_certificates(pem)?;
        let mut first = Facts::of(&authorities[0])?;
        for authority in &authorities {
            first.expires_at = first.expires_at.max(Facts::of(authority)?.expires_at);
            let added = RootCertStore::empty().add(authority.clone());
            added.map_err(|_| BadPem::NoCertificate)?;
        }
        if first.expires_at <= now {
            return Err(BadPem::Expired {
                at: first.expires_at,
            }
            .into());
        }
        Ok(Self::new(first.subject, first.expires_at, authorities))
    }

    fn new(subject: String, expires_at: Time, all: Vec<CertificateDer<'static>>) -> Self {
        let as_text: Vec<String> = all.iter().map(hex::encode).collect();
        Self {
            subject,
            expires_at,
            digest: digest(&as_text.join(","), 16),
            unsaved: Some(all),
        }
    }
}

impl Facts {
    fn of(der: &CertificateDer) -> Result<Self, BadPem> {
        let (_, certificate) = X509Certificate::from_der(der).map_err(|_| BadPem::NoCertificate)?;
        let subject = printable(&certificate.subject().to_string()).into_owned();
        let validity = certificate.validity();
        // The last second of the year 9999 means "never", and is later than a time can be shown.
        const YEAR_9999: i64 = 253_370_764_800;
        let time = |seconds: i64| Time::from_millis(seconds.clamp(0, YEAR_9999) * 1000);
        Ok(Self {
            subject: subject[..subject.floor_char_boundary(MAX_SUBJECT_BYTES)].to_owned(),
            valid_from: time(validity.not_before.timestamp()),
            expires_at: time(validity.not_after.timestamp()),
        })
    }
}

/// Pairs a chain with its key, for a TLS handshake.
pub fn certified_key(
    chain: Vec<CertificateDer<'static>>,
    key: &SecretString,
) -> Result<CertifiedKey, Refusal> {
    let about_key = |cause: BadPem| cause.about("privateKey");
    let key = PrivateKeyDer::from_pem_slice(key.expose_secret().as_bytes());
    let key = key.map_err(|_| about_key(BadPem::NoKey))?;
    let keys = aws_lc_rs::default_provider().key_provider;
    let key = keys.load_private_key(key);
    let key = key.map_err(|_| about_key(BadPem::KindOfKey))?;

    // The two are compared here, since rustls would refuse a certificate of version 1. That is
    // what a plain `openssl x509 -req` makes, and only the server has to accept it.
    let own = chain.first().map(|der| X509Certificate::from_der(der));
    let Some(Ok((_, own))) = own else {
        return Err(BadPem::NoCertificate.about("certificate"));
    };
    if key.public_key().as_deref() != Some(own.public_key().raw) {
        return Err(about_key(BadPem::OtherKey));
    }
    Ok(CertifiedKey::new(chain, key))
}

/// Reads every certificate in the text, and fails if there is none.
fn read_certificates(pem: &str) -> Result<Vec<CertificateDer<'static>>, BadPem> {
    let pem = tidied(pem)?;
    let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem.as_bytes()).collect();
    all.ok()
        .filter(|all| !all.is_empty())
        .ok_or(BadPem::NoCertificate)
}

/// The first private key in the text, without whatever else its file held.
fn only_the_key(pem: &str) -> Result<SecretString, BadPem> {
    let pem = tidied(pem)?;
    if pem.contains("ENCRYPTED") && pem.contains("-----BEGIN") {
        return Err(BadPem::Encrypted);
    }
    if pem.contains("BEGIN OPENSSH") {
        return Err(BadPem::OpenSsh);
    }
    let mut sections = pem.split("-----BEGIN ").skip(1);
    let is_key = |section: &&str| {
        section
            .lines()
            .next()
            .is_some_and(|it| it.contains("PRIVATE KEY"))
    };
    let key = sections.find(is_key).ok_or(BadPem::NoKey)?;
    Ok(format!("-----BEGIN {key}").into())
}

/// Undoes what pasting does to PEM: a byte-order mark, indents, and line ends that have become
/// `\n`, spaces or nothing.
fn tidied(pem: &str) -> Result<String, BadPem> {
    if pem.len() > MAX_PEM_BYTES {
        return Err(BadPem::TooLarge);
    }
    let pem = pem.replace("\\r", "").replace("\\n", "\n");

    let mut tidy = String::new();
    for piece in pem.split("-----") {
        if piece.starts_with("BEGIN ") || piece.starts_with("END ") {
            tidy += &format!("\n-----{piece}-----\n");
        } else {
            tidy.extend(piece.split_whitespace());
        }
    }
    Ok(tidy)
}
