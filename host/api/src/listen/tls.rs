//! The server's certificate.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::pki_types::pem::PemObject as _;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;

use crate::config::TlsConfig;

/// Why a certificate or its key is of no use.
#[derive(Debug, thiserror::Error)]
#[error("cannot use {} for TLS: {reason}", path.display())]
pub struct TlsError {
    path: PathBuf,
    reason: String,
}

pub(crate) fn acceptor(config: &TlsConfig) -> Result<TlsAcceptor, TlsError> {
    let read = |path| {
        cresset_text::read(path, cresset_text::SETTINGS_BYTES)
            .map_err(|error| unusable(path, error))
    };
    let chain = CertificateDer::pem_slice_iter(read(&config.certificate)?.as_bytes())
        .collect::<Result<_, _>>()
        .map_err(|error| unusable(&config.certificate, error))?;
    let key = PrivateKeyDer::from_pem_slice(read(&config.key)?.as_bytes())
        .map_err(|error| unusable(&config.key, error))?;
    #[allow(deprecated, reason = "it is the provider that the rest of the host uses")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let mut server = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
        .map_err(|error| unusable(&config.certificate, error))?;
    server.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(TlsAcceptor::from(Arc::new(server)))
}

fn unusable(path: &Path, error: impl ToString) -> TlsError {
    TlsError { path: path.to_owned(), reason: error.to_string() }
}
