//! `cresset lsp`: the language server, with the engine's own checks.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use cresset_engine::{Engine, Submission};
use cresset_lsp::{Checker, Draft, Types};
use cresset_template::{Diagnostic, Limits, ROOT_NAME};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::runtime::Handle;

use super::validate::builtin_engine;
use crate::client::{Body, Method, Route};
use crate::context::Context;
use crate::{exit, output};

/// How long it is until an unknown type makes the server look for new plugins again.
const TYPES_LIFE: Duration = Duration::from_secs(10);

/// How long a store that another process has, or a server, may take to answer.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Args {
    /// Accepted for editors that pass it: the server always uses standard input and output
    #[arg(long, hide = true)]
    stdio: bool,
}

struct Host<'a> {
    context: &'a Context,
    runtime: Handle,
    /// It has the built-in types, and no store.
    engine: Engine,
    builtin: Arc<Types>,
    /// All types, and when they were last asked for.
    installed: Mutex<(Arc<Types>, Instant)>,
}

pub async fn run(_: Args, context: &Context) -> Result<()> {
    let engine = builtin_engine(context)?;
    let builtin = Arc::new(engine.registry().catalog("").manifests());
    let installed = Mutex::new((builtin.clone(), Instant::now()));
    let host = Host { context, runtime: Handle::current(), engine, builtin, installed };
    host.look_for_types().await;
    tokio::task::block_in_place(|| cresset_lsp::serve(&host)).map_err(anyhow::Error::from_boxed)
}

impl Host<'_> {
    /// The store is open only for the one request, so that no other command waits for an editor.
    async fn ask(&self, method: Method, route: &str, body: Body) -> Result<Value> {
        let api = self.context.open_api().await?;
        let answer = tokio::time::timeout(
            PATIENCE,
            api.send(method, Route::new(route).without_cloud(), body),
        )
        .await;
        api.shut_down().await;
        answer?
    }

    async fn look_for_types(&self) {
        let found = async {
            if self.context.endpoint()?.is_none() && !self.context.has_local_state() {
                return Ok(self.builtin.clone());
            }
            let mut answer = self.ask(Method::GET, "manifests", Body::Empty).await?;
            anyhow::Ok(serde_json::from_value(answer["manifests"].take())?)
        };
        let types = found.await.inspect_err(warn).unwrap_or_else(|_| self.types());
        *self.installed.lock() = (types, Instant::now());
    }

    async fn diagnose(&self, Draft { template, files, environment }: Draft) -> Vec<Diagnostic> {
        let submission =
            Submission { template_name: ROOT_NAME.to_owned(), template, environment, files };
        let found = self.engine.validate(None, &submission).await;
        if !found.iter().any(Diagnostic::is_unknown_type) {
            return found;
        }
        if self.installed.lock().1.elapsed() > TYPES_LIFE {
            self.look_for_types().await;
        }
        if self.types().len() == self.builtin.len() {
            return found;
        }
        let Submission { template, environment, files, .. } = submission;
        let body = json!({"template": template, "environment": environment, "files": files});
        let answer = self.ask(Method::POST, "diagnose", Body::Json(body)).await;
        let answer =
            answer.and_then(|mut it| Ok(serde_json::from_value(it["diagnostics"].take())?));
        answer.inspect_err(warn).unwrap_or(found)
    }
}

/// Editors keep standard error in a log.
fn warn(error: &anyhow::Error) {
    output::warning(format_args!("cannot ask about installed plugins: {}", exit::describe(error)));
}

impl Checker for Host<'_> {
    fn limits(&self) -> &Limits {
        &self.engine.options().limits
    }

    fn types(&self) -> Arc<Types> {
        self.installed.lock().0.clone()
    }

    fn check(&self, draft: Draft) -> Vec<Diagnostic> {
        self.runtime.block_on(self.diagnose(draft))
    }
}
