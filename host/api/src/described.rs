//! Routes that can describe themselves. What a route takes, gives and needs is read from its
//! handler's signature, and only when a description is asked for.

use axum::body::Body;
use axum::extract::State;
use axum::handler::Handler;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, MethodRouter, on};
use axum::{Json, Router};
use http::{Method, StatusCode};
use schemars::{JsonSchema, Schema, SchemaGenerator};

use crate::accounts::Role;
use crate::app::App;
use crate::auth::{Admin, Member, Reader};
use crate::body::JsonBody;
use crate::budget::Budget;
use crate::error::Reply;
use crate::origin::Origin;
use crate::query::Query;
use crate::segments::Segments;

pub(crate) type MakeSchema = fn(&mut SchemaGenerator) -> Schema;

/// The body of a request.
#[derive(Clone, Copy)]
pub(crate) enum Takes {
    Json(MakeSchema),
    Bytes,
}

/// A parameter in a query.
#[derive(Clone, Copy)]
pub(crate) enum Parameter {
    Text(&'static str),
    /// It may be repeated.
    Texts(&'static str),
    Count(&'static str),
    Flag(&'static str),
}

impl Parameter {
    pub fn name(self) -> &'static str {
        let (Self::Text(name) | Self::Texts(name) | Self::Count(name) | Self::Flag(name)) = self;
        name
    }
}

/// One method of one route.
pub(crate) struct Operation {
    pub method: Method,
    pub path: String,
    pub summary: &'static str,
    /// None if it needs no token.
    pub role: Option<Role>,
    pub query: &'static [Parameter],
    pub takes: Option<Takes>,
    pub status: StatusCode,
    pub gives: Option<MakeSchema>,
}

impl Operation {
    pub fn require(&mut self, role: Role) {
        self.role = self.role.max(Some(role));
    }
}

/// One of a handler's arguments, or its result.
pub(crate) trait Part {
    fn describe(_: &mut Operation) {}
}

/// A handler with these arguments.
pub(crate) trait Signature<Arguments> {
    fn describe(operation: &mut Operation);
}

macro_rules! signatures {
    () => {};
    ($first:ident $(, $rest:ident)*) => {
        impl<F, Work, $first: Part, $($rest: Part),*> Signature<($first, $($rest),*)> for F
        where
            F: Fn($first, $($rest),*) -> Work,
            Work: Future<Output: Part>,
        {
            fn describe(operation: &mut Operation) {
                $first::describe(operation);
                $($rest::describe(operation);)*
                Work::Output::describe(operation);
            }
        }
        signatures!($($rest),*);
    };
}

signatures!(A1, A2, A3, A4, A5, A6, A7);

/// A router, and its operations.
#[derive(Default)]
pub(crate) struct Routes {
    pub router: Router<App>,
    pub operations: Vec<Operation>,
    prefix: &'static str,
}

macro_rules! methods {
    ($($name:ident: $method:ident),*) => {$(
        pub fn $name<H, T: 'static, A>(self, path: &str, handler: H, summary: &'static str) -> Self
        where
            H: Handler<T, App> + Signature<A>,
        {
            let route = on(MethodFilter::$method, handler);
            self.add((Method::$method, path, summary), route, <H as Signature<A>>::describe)
        }
    )*};
}

impl Routes {
    /// Sets the start of the paths that follow.
    pub fn below(self, prefix: &'static str) -> Self {
        Self { prefix, ..self }
    }

    methods!(get: GET, post: POST, put: PUT, patch: PATCH, delete: DELETE);

    fn add(
        self,
        (method, path, summary): (Method, &str, &'static str),
        route: MethodRouter<App>,
        describe: fn(&mut Operation),
    ) -> Self {
        let mut routes = self.undescribed(path, route);
        let (path, status) = (format!("{}{path}", routes.prefix), StatusCode::OK);
        let (role, query, takes, gives) = Default::default();
        let mut operation = Operation { method, path, summary, role, query, takes, status, gives };
        describe(&mut operation);
        routes.operations.push(operation);
        routes
    }

    /// Adds a route that only redirects to another.
    pub fn undescribed(self, path: &str, route: MethodRouter<App>) -> Self {
        Self { router: self.router.route(&format!("{}{path}", self.prefix), route), ..self }
    }

    /// Names the parameters of the last operation's query.
    pub fn query(mut self, parameters: &'static [Parameter]) -> Self {
        self.operations.last_mut().into_iter().for_each(|last| last.query = parameters);
        self
    }

    /// Gives the body of the last operation, whose handler reads that itself.
    pub fn taking(mut self, body: Takes) -> Self {
        self.operations.last_mut().into_iter().for_each(|last| last.takes = Some(body));
        self
    }

    pub fn merge(mut self, other: Self) -> Self {
        self.operations.extend(other.operations);
        Self { router: self.router.merge(other.router), ..self }
    }
}

impl Takes {
    pub fn json<T: JsonSchema>() -> Self {
        Self::Json(SchemaGenerator::subschema_for::<T>)
    }
}

/// An answer with this status, and no body.
pub(crate) struct Bare<const STATUS: u16>;

/// The work has been stored, and goes on.
pub(crate) type Accepted = Bare<202>;
pub(crate) type NoContent = Bare<204>;

impl<const STATUS: u16> IntoResponse for Bare<STATUS> {
    fn into_response(self) -> Response {
        StatusCode::from_u16(STATUS).unwrap_or_default().into_response()
    }
}

impl<const STATUS: u16> Part for Bare<STATUS> {
    fn describe(operation: &mut Operation) {
        operation.status = StatusCode::from_u16(STATUS).unwrap_or_default();
    }
}

impl<T: JsonSchema> Part for Json<T> {
    fn describe(operation: &mut Operation) {
        operation.gives = Some(SchemaGenerator::subschema_for::<T>);
    }
}

impl<T: Part> Part for Reply<T> {
    fn describe(operation: &mut Operation) {
        T::describe(operation);
    }
}

impl<T: JsonSchema> Part for JsonBody<T> {
    fn describe(operation: &mut Operation) {
        operation.takes = Some(Takes::json::<T>());
    }
}

/// Says that each of some extractors refuses anyone with less than a role.
macro_rules! needs_role {
    ($($extractor:ty: $role:ident),*) => {$(
        impl $crate::described::Part for $extractor {
            fn describe(operation: &mut $crate::described::Operation) {
                operation.require($crate::accounts::Role::$role);
            }
        }
    )*};
}
pub(crate) use needs_role;

needs_role!(Reader: Reader, Member: Member, Admin: Admin);

impl Part for State<App> {}
impl<T> Part for Segments<T> {}
impl Part for Query {}
impl Part for Origin {}
impl Part for Budget {}
impl Part for Method {}
impl Part for Body {}
