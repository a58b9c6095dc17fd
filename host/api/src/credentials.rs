//! Each project's credentials for the named endpoints. They are stored encrypted, like every record,
//! and no route gives one back.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use cresset_cloud::{Credential, NamedEndpoint, Vault};
use cresset_store::{Batch, Record, Store};
use futures::future::BoxFuture;
use http::StatusCode;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::app::App;
use crate::auth::{Actor, Member, Reader};
use crate::body;
use crate::described::{Bare, NoContent, Parameter, Routes, Takes};
use crate::error::{Answer, ApiError, Reply};
use crate::heat::PROJECT;
use crate::query::Query;
use crate::segments::Segments;

const PREFIX: &str = "credential/";

const MOST_BODY_BYTES: usize = 256 << 10;

#[derive(Serialize, Deserialize)]
struct Stored {
    credential: Credential,
    set_by: String,
    set_at: Timestamp,
}

fn key(project_id: &str, endpoint: &str) -> String {
    format!("{PREFIX}{project_id}/{endpoint}")
}

/// Decodes a record as this module would, if it is a credential.
pub fn check_record(record: &Record<'_>) -> Result<(), cresset_store::Error> {
    if record.key.starts_with(PREFIX) { record.decode::<Stored>().map(drop) } else { Ok(()) }
}

/// The store, as the cloud's client sees it.
pub(crate) struct InStore(pub Store);

impl Vault for InStore {
    fn get<'a>(
        &'a self,
        project_id: &'a str,
        endpoint: &'a str,
    ) -> BoxFuture<'a, Result<Option<Credential>, cresset_cloud::Error>> {
        Box::pin(async move {
            let stored = self.0.get::<Stored>(&key(project_id, endpoint)).await;
            let unread = |error| {
                cresset_cloud::Error::Unreachable(format!("cannot read a credential: {error}"))
            };
            Ok(stored.map_err(unread)?.map(|stored| stored.credential))
        })
    }
}

pub(crate) fn routes() -> Routes {
    Routes::default()
        .below(PROJECT)
        .get("/credentials", list, "List the named endpoints, and whose credential each gets")
        .put("/credentials/{name}", set, "Set the project's credential for an endpoint")
        .query(&[Parameter::Flag("force")])
        .taking(Takes::json::<std::collections::BTreeMap<String, String>>())
        .delete("/credentials/{name}", remove, "Delete the project's credential for an endpoint")
        .query(&[Parameter::Flag("force")])
}

/// What may be told of an endpoint, and of whose credential a project's requests to it carry.
#[derive(Serialize, JsonSchema)]
struct EndpointUse {
    endpoint: String,
    #[schemars(with = "String")]
    auth: cresset_cloud::Auth,
    shared: bool,
    /// `project`, `shared`, `operator` or `none`.
    credential: &'static str,
    set_by: Option<String>,
    set_at: Option<Timestamp>,
}

#[derive(Serialize, JsonSchema)]
struct CredentialList {
    credentials: Vec<EndpointUse>,
}

#[derive(Serialize, JsonSchema)]
struct OneCredential {
    credential: EndpointUse,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

fn project_of(actor: &Actor) -> Reply<&str> {
    Ok(&actor.caller()?.session.identity().project_id)
}

fn not_found(message: String) -> ApiError {
    ApiError::new(StatusCode::NOT_FOUND, "EntityNotFound", message)
}

fn view(name: &str, endpoint: &NamedEndpoint, stored: Option<&Stored>) -> EndpointUse {
    let credential = match stored {
        Some(_) => "project",
        None if endpoint.is_shared() => "shared",
        None if endpoint.has_operators_credential() => "operator",
        None => "none",
    };
    let (set_by, set_at) = stored.map(|it| (it.set_by.clone(), it.set_at)).unzip();
    let auth = endpoint.auth.unwrap_or(cresset_cloud::Auth::Header);
    EndpointUse {
        endpoint: name.to_owned(),
        auth,
        shared: endpoint.is_shared(),
        credential,
        set_by,
        set_at,
    }
}

async fn list(State(app): State<App>, actor: Reader) -> Answer<CredentialList> {
    let (project, mut all) = (project_of(&actor)?, Vec::new());
    for (name, endpoint) in
        app.config().cloud.endpoints.iter().filter(|it| it.1.is_open_to(project))
    {
        let stored = app.store().get(&key(project, name)).await.map_err(ApiError::internal)?;
        all.push(view(name, endpoint, stored.as_ref()));
    }
    Ok(Json(CredentialList { credentials: all }))
}

async fn set(
    State(app): State<App>,
    actor: Member,
    query: Query,
    Segments(Named { name }): Segments<Named>,
    request: Body,
) -> Answer<OneCredential> {
    let project = project_of(&actor)?;
    let endpoint = app.config().cloud.endpoints.get(&name).filter(|it| it.is_open_to(project));
    let unknown = || not_found(format!("The project has no endpoint named {name:?}."));
    let endpoint = endpoint.ok_or_else(unknown)?;
    // The parser's own message could quote a secret.
    let credential: Credential =
        serde_json::from_slice(&body::read(request, MOST_BODY_BYTES).await?).map_err(|_| {
            ApiError::bad_request(
                "A credential is an object of texts: user, secret, session_token and certificate.",
            )
        })?;
    endpoint.check_credential(&credential).map_err(ApiError::bad_request)?;
    check_same_account(&app, &actor, &query, (&name, Some(&credential))).await?;
    let stored =
        Stored { credential, set_by: actor.user_name().to_owned(), set_at: Timestamp::now() };
    let mut batch = Batch::new();
    batch.put(key(project, &name), &stored);
    commit(&app, &actor, batch, ("set credential", &name)).await?;
    Ok(Json(OneCredential { credential: view(&name, endpoint, Some(&stored)) }))
}

/// It works for an endpoint that the operator has taken away, too.
async fn remove(
    State(app): State<App>,
    actor: Member,
    query: Query,
    Segments(Named { name }): Segments<Named>,
) -> Reply<NoContent> {
    let key = key(project_of(&actor)?, &name);
    if app.store().get::<Value>(&key).await.map_err(ApiError::internal)?.is_none() {
        return Err(not_found(format!("The project has no credential for {name:?}.")));
    }
    if app.config().cloud.endpoints.get(&name).is_some_and(NamedEndpoint::has_operators_credential)
    {
        check_same_account(&app, &actor, &query, (&name, None)).await?;
    }
    let mut batch = Batch::new();
    batch.delete(key);
    commit(&app, &actor, batch, ("delete credential", &name)).await?;
    Ok(Bare)
}

/// To another account the project's objects would seem gone, and a delete would leave them behind.
async fn check_same_account(
    app: &App,
    actor: &Actor,
    query: &Query,
    (endpoint, new): (&str, Option<&Credential>),
) -> Reply<()> {
    const TRIED: usize = 5;
    if query.is_set("force")? {
        return Ok(());
    }
    let (session, mut is_any_lost) = (&actor.caller()?.session, false);
    for read in app.engine().reads_of_held(project_of(actor)?, endpoint, TRIED).await? {
        match session.send_as(new, &read).await.map(|answer| answer.status) {
            Ok(200..300) => return Ok(()),
            Ok(404) => is_any_lost |= !session.send(&read).await.is_ok_and(|old| old.status == 404),
            // It will fail for all to see.
            _ => return Ok(()),
        }
    }
    let message = format!(
        "With that credential, the objects that the project's stacks have at {endpoint} cannot be found, \
         so a delete would leave them behind. Delete those stacks first, or force the change."
    );
    if is_any_lost { Err(ApiError::new(StatusCode::CONFLICT, "Conflict", message)) } else { Ok(()) }
}

async fn commit(
    app: &App,
    actor: &Actor,
    batch: Batch,
    (change, endpoint): (&str, &str),
) -> Reply<()> {
    app.store().submit(batch).durable().await.map_err(cresset_engine::Error::from)?;
    let tenant = project_of(actor)?;
    tracing::info!(target: "audit", user = actor.user_name(), tenant, change, endpoint);
    Ok(())
}
