//! Creating, reading, changing and deleting one stack.

use axum::Json;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use cresset_contract::Object;
use cresset_engine::{Caller, Deed, Entity, Error, Resolve, StackAction, StackRecord};
use cresset_template::Environment;
use http::{Method, StatusCode, header};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use std::collections::BTreeMap;

use super::lookup::{Named, alive};
use super::views::{Output, StackDetail};
use super::{ReadStack, StackBody, WriteStack, group_outputs, views};
use crate::accounts::Role;
use crate::app::App;
use crate::auth::{InProject, Member, OWN_PROJECT, Reader};
use crate::body::JsonBody;
use crate::budget::Budget;
use crate::described::{Accepted, Bare, NoContent, Operation, Part};
use crate::error::{Answer, ApiError, Reply};
use crate::links::{Address, Link};
use crate::origin::Origin;
use crate::query::Query;
use crate::segments::Segments;

#[derive(Serialize, JsonSchema)]
pub(super) struct NewStack {
    stack: StackAddress,
}

#[derive(Serialize, JsonSchema)]
struct StackAddress {
    id: String,
    links: [Link; 1],
}

impl IntoResponse for NewStack {
    fn into_response(self) -> Response {
        let [Link { href, .. }] = &self.stack.links;
        (StatusCode::CREATED, [(header::LOCATION, href.clone())], Json(self)).into_response()
    }
}

impl Part for NewStack {
    fn describe(operation: &mut Operation) {
        Json::<Self>::describe(operation);
        operation.status = StatusCode::CREATED;
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct OneStack {
    stack: StackDetail,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct OutputList {
    outputs: Vec<Output>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct OneOutput {
    output: Output,
}

pub(super) async fn create(
    State(app): State<App>,
    user: Member,
    Segments(InProject { project }): Segments<InProject>,
    origin: Origin,
    budget: Budget,
    JsonBody(body): JsonBody<StackBody>,
) -> Reply<NewStack> {
    let caller = user.caller()?;
    let new = body.into_new_stack(&app, &budget, caller).await?;
    check_project(caller, &project, new.adopt.as_ref())?;
    let stack = app.engine().create(caller, new).await?;
    let url = Address::from(&stack).url(&origin.base);
    Ok(NewStack { stack: StackAddress { id: stack.id.into(), links: [Link::new("self", url)] } })
}

/// A stack is made in its token's project. An admin's token reaches other projects' URLs and
/// objects, so their stack would be made, and in a project where its users never find it.
fn check_project(caller: &Caller, in_url: &str, export: Option<&Value>) -> Reply<()> {
    let identity = caller.session.identity();
    let exported = export.and_then(|it| it["project_id"].as_str()).filter(|_| identity.is_admin());
    let mut meant = [in_url].into_iter().chain(exported);
    match meant.find(|project| ![OWN_PROJECT, &identity.project_id].contains(project)) {
        None => Ok(()),
        Some(other) => Err(ApiError::forbidden(format!(
            "The stack belongs in project {other:.64}, and the token is for another. Use a token \
             for that project, or `cresset migrate`."
        ))),
    }
}

pub(super) async fn describe(
    app: &App,
    caller: &Caller,
    stack: &StackRecord,
    with_outputs: bool,
    origin: &Origin,
) -> Reply<StackDetail> {
    let with_outputs = with_outputs && stack.deleted_at.is_none();
    let resolve = if with_outputs { Resolve::All } else { Resolve::Nothing };
    let (parameters, mut outputs) =
        app.engine().parameters_and_outputs(caller, stack, resolve).await?;
    if with_outputs {
        group_outputs::add(app, (caller, stack), resolve, &mut outputs).await?;
    }
    Ok(views::detail(stack, parameters, with_outputs.then_some(outputs), &origin.base))
}

pub(super) async fn show(
    State(app): State<App>,
    ReadStack { caller, stack }: ReadStack,
    origin: Origin,
    query: Query,
) -> Answer<OneStack> {
    let with_outputs = query.flag("resolve_outputs")?.unwrap_or(true);
    Ok(Json(OneStack { stack: describe(&app, &caller, &stack, with_outputs, &origin).await? }))
}

pub(super) async fn update(
    State(app): State<App>,
    WriteStack { caller, stack }: WriteStack,
    method: Method,
    budget: Budget,
    JsonBody(body): JsonBody<StackBody>,
) -> Reply<Accepted> {
    let update = body.into_update(&app, &budget, &caller, &stack, &method).await?;
    app.engine().update(&caller, &stack, update).await?;
    Ok(Bare)
}

pub(super) async fn delete(
    State(app): State<App>,
    WriteStack { caller, stack }: WriteStack,
) -> Reply<NoContent> {
    app.engine().act(&caller, &stack, StackAction::Delete).await?;
    Ok(Bare)
}

/// The body's one key names the action.
pub(super) async fn act(
    State(app): State<App>,
    user: Reader,
    ReadStack { caller, stack }: ReadStack,
    JsonBody(body): JsonBody<Option<Object>>,
) -> Answer<()> {
    alive(&stack)?;
    let body = body.unwrap_or_default();
    let (role, action) = match body.keys().map(String::as_str).collect::<Vec<_>>()[..] {
        ["check"] => (Role::Reader, StackAction::Check),
        ["suspend"] => (Role::Member, StackAction::Suspend),
        ["resume"] => (Role::Member, StackAction::Resume),
        ["cancel_update"] => (Role::Member, StackAction::Cancel { rollback: true }),
        ["cancel_without_rollback"] => (Role::Member, StackAction::Cancel { rollback: false }),
        [] => return Err(ApiError::bad_request("No action specified")),
        [other] => return Err(ApiError::bad_request(format!("Invalid action {other} specified"))),
        _ => return Err(ApiError::bad_request("Multiple actions specified")),
    };
    user.require(role)?;
    app.engine().act(&caller, &stack, action).await?;
    Ok(Json(()))
}

pub(super) async fn template(State(app): State<App>, ReadStack { stack, .. }: ReadStack) -> Reply {
    Ok(Json(app.engine().template(&stack).await?))
}

pub(super) async fn environment(
    State(app): State<App>,
    ReadStack { stack, .. }: ReadStack,
) -> Answer<Environment> {
    let resources = app.engine().resources(&stack, 0).await?;
    let types = resources.iter().map(|resource| &resource.type_name);
    Ok(Json(views::environment(app.engine().environment(&stack).await?, types)))
}

pub(super) async fn files(
    State(app): State<App>,
    ReadStack { stack, .. }: ReadStack,
) -> Answer<BTreeMap<String, String>> {
    Ok(Json(app.engine().files(&stack).await?))
}

/// An export shows hidden parameters, which the project's other members cannot otherwise read.
fn may_export(app: &App, caller: &Caller, stack: &StackRecord) -> Reply<()> {
    app.engine().options().roles.check(caller.session.identity(), Deed::Abandon)?;
    if caller.local {
        Ok(())
    } else if !app.config().stacks.abandon {
        Err(ApiError::not_supported("Stack Abandon"))
    } else if caller.admin || caller.session.identity().user_id == stack.owner_id {
        Ok(())
    } else {
        Err(ApiError::forbidden(
            "You are not authorized: an export holds the stack's secrets, so only the user who \
             created the stack, or an admin, may export or abandon it.",
        ))
    }
}

pub(super) async fn export(
    State(app): State<App>,
    WriteStack { caller, stack }: WriteStack,
) -> Reply {
    may_export(&app, &caller, &stack)?;
    Ok(Json(app.engine().export(&stack).await?))
}

pub(super) async fn abandon(
    State(app): State<App>,
    WriteStack { caller, stack }: WriteStack,
    query: Query,
) -> Reply {
    may_export(&app, &caller, &stack)?;
    let exported_after = query.count("after")?.map(|cursor| cursor as u64);
    Ok(Json(app.engine().abandon(&caller, &stack, exported_after).await?))
}

pub(super) async fn outputs(
    State(app): State<App>,
    ReadStack { caller, stack }: ReadStack,
) -> Answer<OutputList> {
    alive(&stack)?;
    let mut outputs = app.engine().outputs(&caller, &stack, Resolve::Nothing).await?;
    group_outputs::add(&app, (&caller, &stack), Resolve::Nothing, &mut outputs).await?;
    Ok(Json(OutputList { outputs: outputs.into_iter().map(views::output_name).collect() }))
}

pub(super) async fn output(
    State(app): State<App>,
    ReadStack { caller, stack }: ReadStack,
    Segments(Named { name }): Segments<Named>,
) -> Answer<OneOutput> {
    alive(&stack)?;
    let mut outputs = app.engine().outputs(&caller, &stack, Resolve::Only(&name)).await?;
    group_outputs::add(&app, (&caller, &stack), Resolve::Only(&name), &mut outputs).await?;
    let output = outputs.pop().ok_or(Error::NotFound { entity: Entity::Output, name })?;
    Ok(Json(OneOutput { output: views::output(output) }))
}
