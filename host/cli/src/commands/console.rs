//! `cresset console`: the web console, for whatever the other commands would work on.

use std::fs::File;
use std::io::{IsTerminal as _, Write as _};
use std::net::{Ipv4Addr, SocketAddr};
use std::os::unix::fs::OpenOptionsExt as _;
use std::process::{Command, Stdio};
use std::sync::Arc;

use anyhow::{Context as _, Result};
use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::response::{IntoResponse as _, Redirect, Response};
use axum::routing::{any, get};
use axum::{Json, Router};
use http::{StatusCode, header};
use serde_json::json;
use subtle::ConstantTimeEq as _;
use tokio::net::TcpListener;

use super::serve::Stop;
use crate::client::{Api, Route};
use crate::context::Context;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// The port on 127.0.0.1 [default: any that is free]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
    /// Only print the address
    #[arg(long)]
    no_browser: bool,
    /// Take guests' signals at this address while the console runs
    #[arg(long, value_name = "ADDR", conflicts_with = "endpoint")]
    listen: Option<SocketAddr>,
}

struct Gate {
    api: Arc<Api>,
    /// Other users of this machine, and other sites' pages, can reach the port too.
    token: String,
    most_bytes: usize,
}

pub async fn run(args: Args, context: &Context) -> Result<()> {
    context.listen_for_guests(args.listen);
    let (api, mut stop) = (context.shared_api().await?.clone(), Stop::listen()?);
    // Wrong credentials are then reported here, and not in the browser.
    api.get(Route::new("identity")).await?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, args.port)).await;
    let listener = listener.with_context(|| format!("cannot listen on port {}", args.port))?;
    let token = uuid::Uuid::new_v4().simple().to_string();
    let url = format!("http://{}/console/#token={token}", listener.local_addr()?);
    let gate = Gate {
        api,
        token,
        most_bytes: cresset_sandbox::MAX_PLUGIN_BYTES.max(context.config()?.server.max_body_bytes),
    };
    let router = Router::new()
        .merge(cresset_api::console_pages())
        .route("/", get(async || Redirect::temporary("console/")))
        .route("/v1/{*rest}", any(pass))
        .with_state(Arc::new(gate));

    output::note("The console runs until Ctrl-C. Whoever has its address can act as you.");
    output::print(format!("{url}\n"))?;
    if !args.no_browser && std::io::stdout().is_terminal() && open(&url, context).is_err() {
        output::note("Open that address in a browser.");
    }
    tokio::select! {
        ended = axum::serve(listener, router) => Ok(ended?),
        () = stop.next() => Ok(()),
    }
}

/// The browser is given a private file that leads on, since all users can read a command's arguments.
fn open(url: &str, context: &Context) -> Result<()> {
    let page = context.home()?.join("console.html");
    let mut file =
        File::options().write(true).create(true).truncate(true).mode(0o600).open(&page)?;
    write!(file, "<!doctype html><meta http-equiv=refresh content='0;url={url}'>")?;
    let mut opener = Command::new(if cfg!(target_os = "macos") { "open" } else { "xdg-open" });
    opener.arg(page).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    Ok(())
}

async fn pass(State(gate): State<Arc<Gate>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let given = head.headers.get("x-auth-token").map(|value| value.as_bytes()).unwrap_or_default();
    if !bool::from(given.ct_eq(gate.token.as_bytes())) {
        return refusal(
            StatusCode::UNAUTHORIZED,
            "Open the address that `cresset console` printed.",
        );
    }
    let Ok(body) = to_bytes(body, gate.most_bytes).await else {
        return refusal(StatusCode::PAYLOAD_TOO_LARGE, "The request's body is too large.");
    };
    let mut passed = http::Request::new(body);
    (*passed.method_mut(), *passed.uri_mut()) = (head.method, head.uri);
    for name in [header::CONTENT_TYPE.as_str(), cresset_api::REQUEST_HEADER] {
        passed
            .headers_mut()
            .extend(name.parse::<header::HeaderName>().ok().zip(head.headers.get(name).cloned()));
    }
    match gate.api.pass(passed, true).await {
        Ok(answer) => (
            answer.status(),
            [(header::CONTENT_TYPE, "application/json")],
            Body::from(answer.into_body()),
        )
            .into_response(),
        Err(error) => refusal(StatusCode::BAD_GATEWAY, &crate::exit::describe(&error)),
    }
}

fn refusal(status: StatusCode, message: &str) -> Response {
    (status, Json(json!({"error": {"type": "LocalConsole", "message": message}}))).into_response()
}
