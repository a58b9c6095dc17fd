//! Whom a connection trusts, and who it says that it is.

use std::path::Path;
use std::sync::Arc;

use reqwest::ClientBuilder;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};
use x509_cert::der::Decode;

use crate::{Error, Secret, Tls};

/// Has a client use these settings, perhaps with another certificate of its own.
pub fn secure(
    builder: ClientBuilder,
    tls: &Tls,
    certificate: Option<&Secret>,
) -> Result<ClientBuilder, Error> {
    let own = match (certificate, &tls.cert) {
        (Some(pem), _) => Some(OwnCertificate {
            source: "the credential".to_owned(),
            pem: pem.expose().to_owned(),
        }),
        (None, Some(path)) => Some(OwnCertificate::read(path, tls.key.as_deref())?),
        (None, None) => None,
    };
    let bundle = match (&tls.authorities, &tls.cacert) {
        _ if tls.insecure => None,
        (Some(pem), _) => Some(Bundle::of(certificates(pem), "ca_cert")?),
        (None, path) => path.as_deref().map(Bundle::read).transpose()?,
    };
    let Some(bundle) = bundle else {
        let builder = builder.tls_danger_accept_invalid_certs(tls.insecure);
        let Some(own) = own else { return Ok(builder) };
        let identity = reqwest::Identity::from_pem(own.pem.as_bytes());
        return Ok(builder.identity(identity.map_err(|_| own.unusable())?));
    };
    let config = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .map_err(|error| Error::Config(format!("cannot set up TLS: {error}")))?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(bundle));
    let config = match own {
        Some(own) => PrivateKeyDer::from_pem_slice(own.pem.as_bytes())
            .ok()
            .and_then(|key| config.with_client_auth_cert(certificates(&own.pem), key).ok())
            .ok_or_else(|| own.unusable())?,
        None => config.with_no_client_auth(),
    };
    Ok(builder.tls_backend_preconfigured(config))
}

/// The client's certificate and its key.
struct OwnCertificate {
    /// Where it is from, for a message.
    source: String,
    pem: String,
}

impl OwnCertificate {
    fn read(path: &Path, key: Option<&Path>) -> Result<Self, Error> {
        let key = key.map(read).transpose()?.unwrap_or_default();
        Ok(Self { source: path.display().to_string(), pem: format!("{}\n{key}", read(path)?) })
    }

    fn unusable(&self) -> Error {
        Error::Config(format!("{} needs a PEM certificate and its unencrypted key", self.source))
    }
}

/// Trusts the certificates of a `cacert`, as authorities and as servers' own.
///
/// `openssl req -x509` marks a self-signed certificate as an authority's. OpenSSL lets a server
/// present one, and `webpki` does not.
#[derive(Debug)]
struct Bundle {
    certificates: Vec<CertificateDer<'static>>,
    authorities: Arc<WebPkiServerVerifier>,
}

impl Bundle {
    /// Reads a PEM file, or a folder of them.
    fn read(path: &Path) -> Result<Self, Error> {
        let certificates = match std::fs::read_dir(path) {
            // Such a folder holds other things too, as OpenSSL allows.
            Ok(entries) => entries
                .filter_map(|entry| Some(entry.ok()?.path()).filter(|path| path.is_file()))
                .flat_map(|path| certificates(&read(&path).unwrap_or_default()))
                .collect(),
            Err(_) => certificates(&read(path)?),
        };
        Self::of(certificates, &path.display().to_string())
    }

    fn of(certificates: Vec<CertificateDer<'static>>, source: &str) -> Result<Self, Error> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        let authorities = WebPkiServerVerifier::builder_with_provider(Arc::new(roots), provider())
            .build()
            .map_err(|_| Error::Config(format!("{source} holds no PEM certificate")))?;
        Ok(Self { certificates, authorities })
    }
}

impl ServerCertVerifier for Bundle {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if !self.certificates.contains(presented) {
            return self.authorities.verify_server_cert(presented, chain, name, ocsp, now);
        }
        let parsed = x509_cert::Certificate::from_der(presented);
        let validity = parsed.map_err(|_| CertificateError::BadEncoding)?.tbs_certificate.validity;
        let [not_before, not_after] = [validity.not_before, validity.not_after]
            .map(|time| UnixTime::since_unix_epoch(time.to_unix_duration()));
        if now < not_before {
            return Err(CertificateError::NotValidYetContext { time: now, not_before }.into());
        } else if now > not_after {
            return Err(CertificateError::ExpiredContext { time: now, not_after }.into());
        }
        verify_server_name(&ParsedCertificate::try_from(presented)?, name)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.authorities.verify_tls12_signature(message, certificate, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.authorities.verify_tls13_signature(message, certificate, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.authorities.supported_verify_schemes()
    }
}

#[allow(deprecated, reason = "it is the provider that the rest of the host uses")]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

fn certificates(pem: &str) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem.as_bytes()).map_while(Result::ok).collect()
}

fn read(path: &Path) -> Result<String, Error> {
    cresset_text::read(path, cresset_text::SETTINGS_BYTES)
        .map_err(|error| Error::Config(format!("cannot read {}: {error}", path.display())))
}
