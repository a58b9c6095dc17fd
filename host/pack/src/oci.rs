//! Plugins in an OCI registry, laid out as Wasm artifacts: one layer, which is the file.
//!
//! The registry is not trusted. What it gives is checked against its digest here,
//! and against its signature when it is installed.

mod reference;
mod session;

use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{Method, StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::json;

pub use self::reference::Reference;
use self::session::Session;
use crate::file::{self, MAX_BYTES, digest};

const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";
const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_TYPE: &str = "application/wasm";
/// The most that is read of any answer but a layer.
const DOCUMENT_BYTES: usize = 1 << 20;

/// Why a push or a pull failed.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum Error {
    #[error("{0:?} is not a reference such as oci://registry.example.org/acme/dns:1.0.0")]
    Reference(String),
    #[error("a plugin is pushed to a tag, not to a digest")]
    PushToDigest,
    #[error("the tag {0} holds another file already; give this a new version, or pass --overwrite")]
    Taken(String),
    #[error("cannot reach the registry: {0}")]
    Unreachable(String),
    #[error("the registry wants credentials, or refused those given")]
    Unauthorized,
    #[error("the registry answered {status}: {message}")]
    Refused { status: StatusCode, message: String },
    #[error("the registry's answer is no good: {0}")]
    Answer(&'static str),
    #[error(transparent)]
    File(#[from] file::Error),
}

/// How to reach a registry.
#[derive(Clone, Default)]
pub struct Access {
    /// A user's name, and a password or token.
    pub credentials: Option<(String, String)>,
    /// Use HTTP without TLS, as is always done on loopback.
    pub plain_http: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Descriptor {
    media_type: String,
    digest: String,
    size: u64,
}

impl Descriptor {
    fn of(media_type: &str, bytes: &[u8]) -> Self {
        Self { media_type: media_type.to_owned(), digest: digest(bytes), size: bytes.len() as u64 }
    }
}

/// Uploads a plugin file, by default under its version. Gives the reference by digest. Unless
/// told to `overwrite`, it leaves alone a version's tag that holds another file.
pub async fn push(
    to: &Reference,
    access: &Access,
    plugin: &[u8],
    overwrite: bool,
) -> Result<Reference, Error> {
    let manifest = file::manifest(plugin)?;
    if to.digest.is_some() {
        return Err(Error::PushToDigest);
    }
    // A tag may not hold the `+` of build metadata.
    let tag = to.tag.clone().unwrap_or_else(|| manifest.version.to_string().replace('+', "_"));
    let layer = Descriptor::of(LAYER_TYPE, plugin);
    let config = json!({"architecture": "wasm", "os": "wasip2", "layerDigests": [layer.digest]});
    let config = config.to_string().into_bytes();
    let image = json!({
        "schemaVersion": 2,
        "mediaType": MANIFEST_TYPE,
        "config": Descriptor::of(CONFIG_TYPE, &config),
        "layers": [layer],
        "annotations": {
            "org.opencontainers.image.title": manifest.name,
            "org.opencontainers.image.version": manifest.version,
        },
    });
    let image = image.to_string().into_bytes();

    let mut session = Session::new(to, access, "pull,push")?;
    let url = session.url(&format!("manifests/{tag}"))?;
    // Tags such as `latest` are there to be moved.
    let is_version = tag.trim_start_matches('v').starts_with(|first: char| first.is_ascii_digit());
    if is_version
        && !overwrite
        && held_at(&mut Session::new(to, access, "pull")?, url.clone())
            .await?
            .is_some_and(|held| held != image)
    {
        return Err(Error::Taken(tag));
    }
    upload(&mut session, &config).await?;
    upload(&mut session, plugin).await?;
    session.send(Method::PUT, url, (CONTENT_TYPE, MANIFEST_TYPE), &image).await?;
    Ok(Reference { tag: Some(tag), digest: Some(digest(&image)), ..to.clone() })
}

/// The manifest that a tag holds, of whatever kind of artifact.
async fn held_at(session: &mut Session, url: reqwest::Url) -> Result<Option<Vec<u8>>, Error> {
    const ANY: &str = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, \
        application/vnd.docker.distribution.manifest.v2+json";
    match session.send(Method::GET, url, (ACCEPT, ANY), &[]).await {
        Err(Error::Refused { status: StatusCode::NOT_FOUND, .. }) => Ok(None),
        answer => session::read(answer?, DOCUMENT_BYTES).await.map(Some),
    }
}

async fn upload(session: &mut Session, blob: &[u8]) -> Result<(), Error> {
    let binary = (CONTENT_TYPE, "application/octet-stream");
    let url = session.url("blobs/uploads/")?;
    let begun = session.send(Method::POST, url, binary.clone(), &[]).await?;
    let mut url =
        session::location(&begun).ok_or(Error::Answer("it names no place to upload to"))?;
    url.query_pairs_mut().append_pair("digest", &digest(blob));
    session.send(Method::PUT, url, binary, blob).await.map(drop)
}

/// Downloads a plugin file.
pub async fn pull(from: &Reference, access: &Access) -> Result<Vec<u8>, Error> {
    #[derive(Deserialize)]
    struct Image {
        layers: Vec<Descriptor>,
    }

    let mut session = Session::new(from, access, "pull")?;
    let name = from.digest.as_deref().or(from.tag.as_deref()).unwrap_or("latest");
    let url = session.url(&format!("manifests/{name}"))?;
    let answer = session.send(Method::GET, url, (ACCEPT, MANIFEST_TYPE), &[]).await?;
    let image = session::read(answer, DOCUMENT_BYTES).await?;
    if from.digest.as_ref().is_some_and(|wanted| *wanted != digest(&image)) {
        return Err(Error::Answer("the manifest does not have the digest that was asked for"));
    }
    let layers = serde_json::from_slice::<Image>(&image).map(|image| image.layers);
    let layer = match layers.as_deref() {
        Ok([layer]) if layer.media_type == LAYER_TYPE && reference::is_digest(&layer.digest) => {
            layer
        }
        _ => return Err(Error::Answer("it is not a Wasm artifact with one layer")),
    };
    if layer.size > MAX_BYTES as u64 {
        return Err(file::Error::TooLarge.into());
    }
    let url = session.url(&format!("blobs/{}", layer.digest))?;
    let answer = session.send(Method::GET, url, (ACCEPT, "*/*"), &[]).await?;
    let plugin = session::read(answer, MAX_BYTES).await?;
    if digest(&plugin) != layer.digest {
        return Err(Error::Answer("the file does not have the digest that the manifest gives"));
    }
    Ok(plugin)
}
