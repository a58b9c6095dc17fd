//! The files of the web console, which `console/` at the top of the repository builds.

use std::sync::LazyLock;

use axum::Router;
use axum::response::{IntoResponse as _, Redirect, Response};
use axum::routing::get;
use http::{HeaderMap, StatusCode};
use sha2::{Digest as _, Sha256};

use crate::origin;

/// Nothing is loaded from elsewhere, no text can become markup, and no other page may frame it.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! files {
    ($($path:literal $name:literal $kind:literal,)*) => {
        [$(($path, $kind, include_bytes!(concat!("../../../console/dist/", $name)))),*]
    };
}

/// Each with its path and its media type.
static FILES: [(&str, &str, &[u8]); 5] = files![
    "/console/" "index.html" "text/html; charset=utf-8",
    "/console/console.js" "console.js" "text/javascript; charset=utf-8",
    "/console/console.css" "console.css" "text/css; charset=utf-8",
    "/console/icon.svg" "icon.svg" "image/svg+xml",
    "/console/licenses.txt" "licenses.txt" "text/plain; charset=utf-8",
];

/// The same for all files, since they change together.
static VERSION: LazyLock<String> = LazyLock::new(|| {
    let digest = FILES.iter().fold(Sha256::new(), |all, (.., bytes)| all.chain_update(bytes));
    format!("\"{}\"", hex::encode(digest.finalize()))
});

/// The routes below `/console/`. They need no token.
pub fn pages<S: Clone + Send + Sync + 'static>() -> Router<S> {
    // Relative, so that it holds behind a proxy's prefix.
    let bare = Router::new().route("/console", get(async || Redirect::permanent("console/")));
    FILES.iter().fold(bare, |router, &(path, kind, bytes)| {
        router.route(path, get(async move |headers: HeaderMap| file(&headers, kind, bytes)))
    })
}

fn file(asked: &HeaderMap, kind: &'static str, bytes: &'static [u8]) -> Response {
    let headers = [
        ("content-type", kind),
        ("content-security-policy", POLICY),
        ("x-content-type-options", "nosniff"),
        ("referrer-policy", "no-referrer"),
        ("cache-control", "no-cache"),
        ("etag", &VERSION),
        ("cross-origin-opener-policy", "same-origin"),
        ("cross-origin-resource-policy", "same-origin"),
    ];
    match origin::text(asked, "if-none-match") == Some(&VERSION) {
        true => (StatusCode::NOT_MODIFIED, headers).into_response(),
        false => (headers, bytes).into_response(),
    }
}
