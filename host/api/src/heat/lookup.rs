//! From a URL to the stack that it names.

use axum::extract::{FromRequestParts, State};
use axum::response::IntoResponse;
use cresset_engine::{Caller, Entity, Error, Guest, StackRecord};
use http::request::Parts;
use http::{StatusCode, Uri, header};
use percent_encoding::percent_decode_str;
use serde::Deserialize;

use crate::accounts::Role;
use crate::app::App;
use crate::auth::{Actor, Member, Principal, Reader};
use crate::described::needs_role;
use crate::error::{ApiError, Reply};
use crate::links::{Address, id_in_arn};
use crate::origin::Origin;
use crate::segments::Segments;

/// The last segment of a route: the name or id of an output, a snapshot, a type and so on.
#[derive(Deserialize)]
pub(crate) struct Named {
    pub name: String,
}

#[derive(Deserialize)]
pub(crate) struct InResource {
    pub resource: String,
}

#[derive(Deserialize)]
pub(super) struct InStack {
    stack: String,
    id: String,
}

impl InStack {
    /// Both the name and the id must fit. A deleted stack is found too.
    pub async fn find(&self, app: &App, caller: &Caller) -> Reply<StackRecord> {
        match app.engine().find_stack(caller, &self.id).await {
            Ok(stack) if *stack.id == self.id && stack.name == self.stack => Ok(stack),
            Ok(_) | Err(Error::NotFound { entity: Entity::Stack, .. }) => Err(missing(&self.stack)),
            Err(error) => Err(error.into()),
        }
    }

    pub fn holds(&self, guest: &Guest) -> bool {
        self.id == *guest.stack_id && self.stack == guest.stack_name
    }
}

fn missing(name: &str) -> ApiError {
    ApiError::not_found("Stack", name)
}

/// Refuses a deleted stack, of which only the records can be read.
pub(super) fn alive(stack: &StackRecord) -> Reply<()> {
    if stack.deleted_at.is_some() { Err(missing(&stack.name)) } else { Ok(()) }
}

async fn named(parts: &mut Parts, app: &App, actor: &Actor) -> Reply<(Caller, StackRecord)> {
    let Segments::<InStack>(path) = Segments::from_request_parts(parts, app).await?;
    let caller = actor.caller()?;
    Ok((caller.clone(), path.find(app, caller).await?))
}

/// The URL's stack, live or deleted, for a reader.
pub(crate) struct ReadStack {
    pub caller: Caller,
    pub stack: StackRecord,
}

impl FromRequestParts<App> for ReadStack {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Reply<Self> {
        let user = Reader::from_request_parts(parts, app).await?;
        let (caller, stack) = named(parts, app, &user).await?;
        Ok(Self { caller, stack })
    }
}

/// The URL's live stack, for a reader.
pub(crate) struct LiveStack {
    pub caller: Caller,
    pub stack: StackRecord,
}

impl FromRequestParts<App> for LiveStack {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Reply<Self> {
        let ReadStack { caller, stack } = ReadStack::from_request_parts(parts, app).await?;
        alive(&stack).map(|()| Self { caller, stack })
    }
}

/// The URL's live stack, for a member.
pub(crate) struct WriteStack {
    pub caller: Caller,
    pub stack: StackRecord,
}

impl FromRequestParts<App> for WriteStack {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Reply<Self> {
        let user = Member::from_request_parts(parts, app).await?;
        let (caller, stack) = named(parts, app, &user).await?;
        // A request with an id may be a repeat of the delete itself, which the engine can tell.
        if caller.request.is_none() {
            alive(&stack)?;
        }
        Ok(Self { caller, stack })
    }
}

needs_role!(ReadStack: Reader, LiveStack: Reader, WriteStack: Member);

/// Answers a name, an id or an ARN with the stack's full address. The rest of the path and the
/// query are kept.
pub(super) async fn redirect(
    State(app): State<App>,
    principal: Principal,
    origin: Origin,
    uri: Uri,
) -> Reply<impl IntoResponse> {
    let Some((name, rest)) = split(uri.path()) else { return Err(ApiError::no_such_route()) };
    let stack = match principal {
        Principal::Guest(guest) if [&*guest.stack_name, &guest.stack_id].contains(&&*name) => {
            Address::from(&*guest).url(&origin.base)
        }
        Principal::Guest(_) => return Err(ApiError::out_of_bounds()),
        user => {
            let user = user.with_role(Role::Reader)?;
            Address::from(&app.engine().find_stack(user.caller()?, &name).await?).url(&origin.base)
        }
    };
    let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
    Ok((StatusCode::FOUND, [(header::LOCATION, format!("{stack}{rest}{query}"))]))
}

/// The stack's name or id in a look-up's path, and what follows it.
fn split(path: &str) -> Option<(String, &str)> {
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let tail = path.splitn(5, '/').nth(4)?;
    let (first, rest) = tail.split_at(tail.find('/').unwrap_or(tail.len()));
    let first = decode(first);
    let third_slash = tail.match_indices('/').nth(2).map_or(tail.len(), |(at, _)| at);
    let (unescaped, after) = tail.split_at(third_slash);
    if let Some(id) = id_in_arn(&first) {
        Some((id.to_owned(), rest))
    } else if let Some(id) = id_in_arn(&decode(unescaped)) {
        Some((id.to_owned(), after))
    } else {
        (rest.matches('/').count() < 2).then_some((first, rest))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_look_up_takes_a_name_or_an_arn_escaped_or_not() {
        for (tail, expected) in [
            ("web", Some(("web", ""))),
            ("web/events", Some(("web", "/events"))),
            ("arn:openstack:heat::p:stacks/web/12", Some(("12", ""))),
            ("arn%3Aopenstack%3Aheat%3A%3Ap%3Astacks%2Fweb%2F12/events", Some(("12", "/events"))),
            ("arn:openstack:heat::p:stacks/web/12/resources/a", Some(("12", "/resources/a"))),
            ("web/12/nonsense", None),
        ] {
            let path = format!("/v1/p/stacks/{tail}");
            assert_eq!(split(&path), expected.map(|(name, rest)| (name.to_owned(), rest)));
        }
    }
}
