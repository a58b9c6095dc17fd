//! A private authority and client certificates. The key in `certs/` guards nothing.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cresset_cloud::{
    Auth, Client, CloudConfig, Credential, Error, NamedEndpoint, Secret, Tls, Vault,
};
use cresset_contract::{Method, Request};
use futures::future::BoxFuture;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use serde_json::json;

use crate::mock::{Cloud, quick, reply};

fn file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/client/certs").join(name)
}

async fn secured(
    certificate: &str,
    needs_client_certificate: bool,
) -> Result<Cloud, Box<dyn std::error::Error>> {
    // Making a client installs the process's cryptography.
    drop(Client::default());
    let provider = CryptoProvider::get_default().ok_or("no provider")?;
    let mut authorities = rustls::RootCertStore::empty();
    authorities.add(CertificateDer::from_pem_file(file("ca.pem"))?)?;
    let mut verifier =
        WebPkiClientVerifier::builder_with_provider(Arc::new(authorities), provider.clone());
    if !needs_client_certificate {
        verifier = verifier.allow_unauthenticated();
    }
    let chain = vec![CertificateDer::from_pem_file(file(certificate))?];
    let config = rustls::ServerConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(verifier.build()?)
        .with_single_cert(chain, PrivateKeyDer::from_pem_file(file("localhost.key"))?)?;
    Ok(Cloud::start_with(Some(Arc::new(config).into()), |_| reply(200, json!({}))).await)
}

async fn connect(cloud: &Cloud, tls: Tls) -> Result<(), Error> {
    Client::new(quick()).connect(&CloudConfig { tls, ..cloud.config() }).await.map(drop)
}

fn trusting(name: &str) -> Tls {
    Tls { cacert: Some(file(name)), ..Tls::default() }
}

#[tokio::test]
async fn a_private_authority_is_trusted_only_when_named() {
    let cloud = secured("localhost.pem", false).await.unwrap();
    assert!(connect(&cloud, Tls::default()).await.is_err());
    assert!(cloud.logins().is_empty());
    assert_eq!(connect(&cloud, trusting("ca.pem")).await, Ok(()));
    assert_eq!(connect(&cloud, Tls { insecure: true, ..Tls::default() }).await, Ok(()));
    assert_eq!(connect(&cloud, trusting(".")).await, Ok(()));
    for name in ["absent.pem", "localhost.key"] {
        let error = connect(&cloud, trusting(name)).await.unwrap_err();
        assert!(matches!(&error, Error::Config(text) if text.contains(name)), "{error}");
    }
}

#[tokio::test]
async fn a_client_certificate_is_presented() {
    let cloud = secured("localhost.pem", true).await.unwrap();
    assert!(connect(&cloud, trusting("ca.pem")).await.is_err());
    let (cert, key) = (Some(file("localhost.pem")), Some(file("localhost.key")));
    assert_eq!(connect(&cloud, Tls { cert, key, ..trusting("ca.pem") }).await, Ok(()));
}

#[tokio::test]
async fn a_self_signed_certificate_is_trusted_for_its_own_names_and_time() {
    let cloud = secured("self-signed.pem", false).await.unwrap();
    assert_eq!(connect(&cloud, trusting("self-signed.pem")).await, Ok(()));
    for other in ["ca.pem", "self-signed-elsewhere.pem"] {
        assert!(connect(&cloud, trusting(other)).await.is_err());
    }
    for (name, cause) in [
        ("self-signed-elsewhere.pem", "not valid for name"),
        ("self-signed-expired.pem", "expired"),
    ] {
        let cloud = secured(name, false).await.unwrap();
        let error = connect(&cloud, trusting(name)).await.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[tokio::test]
async fn a_projects_own_certificate_is_presented_to_a_named_endpoint() {
    struct Held(Option<Credential>);
    impl Vault for Held {
        fn get<'a>(
            &'a self,
            _: &'a str,
            _: &'a str,
        ) -> BoxFuture<'a, Result<Option<Credential>, Error>> {
            Box::pin(async { Ok(self.0.clone()) })
        }
    }
    let service = secured("localhost.pem", true).await.unwrap();
    let cloud = Cloud::start(|_| reply(200, json!({}))).await;
    let mut endpoint = NamedEndpoint::new(service.url.parse().unwrap());
    (endpoint.auth, endpoint.tls) = (Some(Auth::Certificate), trusting("ca.pem"));
    let pem =
        ["localhost.pem", "localhost.key"].map(|name| std::fs::read_to_string(file(name)).unwrap());
    let own = Credential { certificate: Some(Secret::new(pem.concat())), ..Credential::default() };
    for held in [Some(own), None] {
        let (mut options, is_held) = (quick(), held.is_some());
        options.endpoints.insert("acme".into(), endpoint.clone());
        let session = Client::with_vault(options, Some(Arc::new(Held(held))))
            .connect(&cloud.config())
            .await
            .unwrap();
        assert_eq!(
            session.send(&Request::new("acme", Method::Get, "/ping")).await.is_ok(),
            is_held
        );
    }
}
