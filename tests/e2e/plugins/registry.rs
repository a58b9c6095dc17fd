//! Push and install through OCI registries: a real one, `docker-registry` (the CNCF's
//! Distribution), and a stand-in for the token service that public registries have.

use std::collections::HashMap;
use std::net::{SocketAddr, TcpStream};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Bytes;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use axum::middleware::map_response;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use serde_json::json;
use tokio::runtime::Runtime;

use super::{returning, write_signed};
use crate::harness::{Process, Site, free_address};
use crate::sandbox::puppet::{plugin, template};

/// The user `acme`, with the password `open sesame`.
const HTPASSWD: &str = "acme:$2b$04$yfC/ptdiKoQqupBAxY76S./uxkt5wKB0Bv7a4AxjIfRCdba9Uhvq2";
const LOGIN: [(&str, &str); 2] =
    [("CRESSET_REGISTRY_USER", "acme"), ("CRESSET_REGISTRY_PASSWORD", "open sesame")];

/// The registry, which ends when it is dropped, and a repository in it.
fn start_registry(site: &Site) -> (Process, String) {
    let address = free_address();
    let config = json!({
        "version": 0.1,
        "http": {"addr": address},
        "storage": {"filesystem": {"rootdirectory": site.path("registry")}},
        "auth": {"htpasswd": {"realm": "test", "path": site.write("htpasswd", HTPASSWD)}},
    });
    let found = Command::new("docker-registry").arg("--version").stdout(Stdio::null()).status();
    assert!(found.is_ok(), "install Debian's docker-registry");
    let config = site.write("registry.yaml", config.to_string());
    let mut process = Process::start(Command::new("docker-registry").arg("serve").arg(config));
    process.until("the registry listened", |_| TcpStream::connect(address).is_ok());
    (process, format!("oci://{address}/acme/notes"))
}

#[test]
#[ignore = "needs docker-registry: cargo test -p cresset --test e2e plugins::registry -- --ignored"]
fn a_plugin_goes_through_a_registry_by_tag_and_by_digest() {
    let site = Site::new();
    let (_registry, repository) = start_registry(&site);
    let run = |command: String| site.run_with(&LOGIN, command);
    for version in ["1.0.0", "1.1.0"] {
        write_signed(
            &site,
            version,
            &plugin("notes", version, vec![json!({"name": "Test::Note"})]),
        );
    }
    site.run(format!("plugin push 1.0.0.wasm {repository}")).fails("wants credentials");
    let pinned = run(format!("plugin push 1.0.0.wasm {repository}:stable")).ok().stdout;
    run(format!("plugin push 1.1.0.wasm {repository}:stable")).ok();
    run(format!("plugin push 1.0.0.wasm {repository}:1.1.0")).ok();
    run(format!("plugin push 1.1.0.wasm {repository}")).fails("holds another file already");
    run(format!("plugin push 1.1.0.wasm {repository} --overwrite")).ok();
    run(format!("plugin push 1.1.0.wasm {repository}")).ok();

    run(format!("plugin install {repository}:1.1.0")).fails("is not trusted");
    site.run("plugin trust acme.pub").ok();
    assert_eq!(run(format!("plugin install {pinned}")).ok().stdout, "Installed notes 1.0.0\n");
    assert_eq!(
        run(format!("plugin install {repository}:stable")).ok().stdout,
        "Installed notes 1.1.0\n"
    );
    site.stack("s").create(&template("Test::Note", &returning(json!(1)))).ok();
    run(format!("plugin install {repository}:absent")).fails("404");

    let digest = cresset_pack::file::digest(&std::fs::read(site.path("1.1.0.wasm")).unwrap());
    let stored =
        format!("registry/docker/registry/v2/blobs/sha256/{}/{}/data", &digest[7..9], &digest[7..]);
    let mut layer = std::fs::read(site.path(&stored)).unwrap();
    layer[5000] ^= 1;
    site.write(&stored, layer);
    run(format!("plugin inspect {repository}:stable")).fails("does not have the digest");
}

type Blobs = Arc<Mutex<HashMap<String, Bytes>>>;

/// A registry that takes only the tokens that its `/token` gives for [`LOGIN`].
async fn with_tokens(
    State(blobs): State<Blobs>,
    Query(query): Query<HashMap<String, String>>,
    (method, uri, headers): (Method, Uri, HeaderMap),
    body: Bytes,
) -> Response {
    let text = |name| headers.get(name).and_then(|it| it.to_str().ok()).unwrap_or_default();
    let (proof, path) = (text(header::AUTHORIZATION), uri.path());
    if path == "/token" {
        let is_known = proof == "Basic YWNtZTpvcGVuIHNlc2FtZQ==" && query["service"] == "test";
        let token = json!({"token": query["scope"]}).to_string();
        return is_known.then_some(token).ok_or(StatusCode::UNAUTHORIZED).into_response();
    }
    let actions = if method == Method::GET { "pull" } else { "pull,push" };
    if proof != format!("Bearer repository:notes:{actions}") {
        let challenge =
            format!(r#"Bearer realm="http://{}/token",service="test""#, text(header::HOST));
        return (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, challenge)]).into_response();
    }
    let mut blobs = blobs.lock().unwrap();
    match method {
        Method::POST => (StatusCode::ACCEPTED, [(header::LOCATION, "/upload")]).into_response(),
        Method::PUT => {
            let blob = query.get("digest").map(|digest| format!("/v2/notes/blobs/{digest}"));
            blobs.insert(blob.unwrap_or(path.to_owned()), body);
            StatusCode::CREATED.into_response()
        }
        _ => blobs.get(path).cloned().ok_or(StatusCode::NOT_FOUND).into_response(),
    }
}

#[test]
fn a_registrys_token_service_is_asked_for_just_the_scope_that_is_needed() {
    let runtime = Runtime::new().unwrap();
    let registry = Router::new().fallback(with_tokens).with_state(Blobs::default());
    let repository = format!("oci://{}/notes", serve(&runtime, registry));

    let site = Site::without_credentials();
    write_signed(&site, "notes", &plugin("notes", "1.0.0", vec![json!({"name": "Test::Note"})]));
    let inspect = format!("plugin inspect {repository}:1.0.0 -f json");
    site.run_with(&LOGIN, format!("plugin push notes.wasm {repository}")).ok();
    site.run(&inspect).fails("wants credentials");
    let pulled = site.run_with(&LOGIN, &inspect).json();
    assert_eq!(pulled, site.run("plugin inspect notes.wasm -f json").json());
}

/// Serves a router on a free loopback port, and gives its address.
fn serve(runtime: &Runtime, router: Router) -> SocketAddr {
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap();
    runtime.spawn(axum::serve(listener, router).into_future());
    address
}

#[test]
fn no_credential_follows_a_redirect_to_another_host() {
    let (runtime, site) = (Runtime::new().unwrap(), Site::without_credentials());
    write_signed(&site, "notes", &plugin("notes", "1.0.0", vec![json!({"name": "Test::Note"})]));
    let file = std::fs::read(site.path("notes.wasm")).unwrap();

    // The storage sends each request on to itself once, and notes whether it came with credentials.
    let proofs = Arc::<Mutex<Vec<bool>>>::default();
    let seen = proofs.clone();
    let storage = Router::new().fallback(move |uri: Uri, headers: HeaderMap| {
        seen.lock().unwrap().push(headers.contains_key(header::AUTHORIZATION));
        std::future::ready(match uri.path() {
            "/first" => Redirect::temporary("/second").into_response(),
            _ => file.clone().into_response(),
        })
    });
    let first = format!("http://{}/first", serve(&runtime, storage));
    let first = Redirect::temporary(&first);
    let to_storage = move |response: Response| {
        std::future::ready(match response.status() {
            StatusCode::OK => first.clone().into_response(),
            _ => response,
        })
    };
    let registry = Router::new()
        .route("/v2/notes/blobs/{digest}", get(with_tokens).layer(map_response(to_storage)))
        .route("/v2/loop/manifests/1", get(async || Redirect::temporary("1")))
        .fallback(with_tokens);
    let registry = format!("oci://{}", serve(&runtime, registry.with_state(Blobs::default())));

    site.run_with(&LOGIN, format!("plugin push notes.wasm {registry}/notes")).ok();
    site.run_with(&LOGIN, format!("plugin inspect {registry}/notes:1.0.0")).ok();
    assert_eq!(*proofs.lock().unwrap(), [false, false]);
    site.run(format!("plugin inspect {registry}/loop:1")).fails("redirects without end");
}
