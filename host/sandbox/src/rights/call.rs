//! A request taken apart into what grants are about.

use cresset_contract::{ActionPlace, Method, Request};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::path::{self, OBJECT_STORE, reads_as};
use crate::json;
use crate::limits::QUERY_BYTES;

/// What is denied unless a route names it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Power {
    /// Services that make credentials, or act with all of the caller's.
    Identity,
    /// Listing every project's objects.
    AllTenants,
    /// Naming another project.
    OtherProjects,
    /// Sending a POST or a PUT that changes nothing, such as one for a console's URL, in a query.
    InQueries,
    /// Going to the region or the cloud that a property names. It belongs to a type, not to a route.
    Elsewhere,
}

impl Power {
    /// Its name in a manifest or a policy.
    pub fn name(self) -> &'static str {
        match self {
            Self::Identity => "identity",
            Self::AllTenants => "all_tenants",
            Self::OtherProjects => "other_projects",
            Self::InQueries => "in_queries",
            Self::Elsewhere => "elsewhere",
        }
    }

    pub(crate) fn parse(name: &str) -> Option<Self> {
        [Self::Identity, Self::AllTenants, Self::OtherProjects, Self::InQueries]
            .into_iter()
            .find(|power| power.name() == name)
    }
}

/// Headers that no grant can open: they carry identity, frame the message,
/// or change where it goes or what it means.
const RESERVED_HEADERS: &[&str] = &[
    "authorization",
    "connection",
    "content-encoding",
    "content-length",
    "cookie",
    "expect",
    "forwarded",
    "host",
    "openstack-*",
    "proxy-*",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "x-auth-*",
    "x-domain-*",
    "x-forwarded-*",
    "x-http-method*",
    "x-identity-*",
    "x-is-admin*",
    "x-method-override",
    "x-openstack-*",
    "x-original-*",
    "x-project-*",
    "x-real-ip",
    "x-rewrite-*",
    "x-role*",
    "x-service-*",
    "x-storage-token",
    "x-subject-token",
    "x-tenant*",
    "x-user*",
];

const PROJECT_KEYS: &[&str] = &["project_id", "tenant_id"];
const ALL_PROJECTS_KEYS: &[&str] = &["all_tenants", "all_projects"];
/// The router behind most OpenStack services lets this turn a GET into a DELETE.
const METHOD_KEY: &str = "_method";

pub struct CloudCall<'a> {
    pub request: &'a Request,
    pub path: Vec<String>,
    /// Whether it writes to an `/action` route, where the body says what is done.
    pub is_action: bool,
    /// The keys of its JSON body.
    pub keys: Vec<String>,
    pub powers: Vec<Power>,
}

impl<'a> CloudCall<'a> {
    /// The error says why no grant could allow the request.
    pub fn parse(request: &'a Request, project_id: &str) -> Result<Self, String> {
        let path = path::of_request(request)
            .map_err(|fault| format!("the path is not in normal form: {fault}"))?;
        check_envelope(request)?;
        let last = path.iter().rfind(|segment| !segment.is_empty());
        let is_action = takes_action(request.method)
            && request.service != OBJECT_STORE
            && last.is_some_and(|s| reads_as(s, "action"));
        let body = body(request)?;
        let keys = body.as_object().into_iter().flatten().map(|(key, _)| key.clone()).collect();

        let in_query = |names: &[&str], differs: &dyn Fn(&str) -> bool| {
            let named = |key: &str| names.iter().any(|name| key.eq_ignore_ascii_case(name));
            request.query.iter().any(|(key, value)| named(key) && differs(value))
        };
        let all_tenants = in_query(ALL_PROJECTS_KEYS, &|_| true);
        let other_projects = in_query(PROJECT_KEYS, &|id| id != project_id)
            || names_other_project(&body, project_id);
        let powers = [
            lends_identity(&request.service).then_some(Power::Identity),
            all_tenants.then_some(Power::AllTenants),
            other_projects.then_some(Power::OtherProjects),
        ];
        Ok(Self { request, path, is_action, keys, powers: powers.into_iter().flatten().collect() })
    }
}

/// The one action that a request names at a place. A request that names two, in any spelling, could
/// be read as either.
pub fn action_at(place: &ActionPlace, request: &Request) -> Option<String> {
    let named = |name: &str, pairs: &mut dyn Iterator<Item = (String, String)>| {
        // WSGI servers read an underscore in a header's name as a hyphen.
        let plain = |text: &str| text.replace('_', "-").to_ascii_lowercase();
        let mut values = pairs.filter(|(key, _)| plain(key) == plain(name)).map(|it| it.1);
        values.next().filter(|_| values.next().is_none())
    };
    match place {
        ActionPlace::Header(name) => named(name, &mut request.headers.iter().cloned()),
        ActionPlace::Parameter(name) => {
            let form = form_urlencoded::parse(&request.body).into_owned();
            named(name, &mut request.query.iter().cloned().chain(form))
        }
        ActionPlace::Field(name) => {
            let Ok(Value::Object(fields)) = json::parse(&request.body) else { return None };
            let text = |value: Value| value.as_str().unwrap_or_default().to_owned();
            named(name, &mut fields.into_iter().map(|(key, value)| (key, text(value))))
        }
    }
}

/// Whether a method can carry an action. A DELETE of `action` removes an object of that name.
pub fn takes_action(method: Method) -> bool {
    method.mutates() && method != Method::Delete
}

/// Keystone mints credentials, and an orchestration service does anything in the caller's name.
pub fn lends_identity(service: &str) -> bool {
    ["identity", "keystone", "orchestration", "cloudformation"]
        .iter()
        .any(|name| service.starts_with(name))
}

/// Whether a header's name matches a pattern, which may end in `*`.
pub fn header_matches(pattern: &str, name: &str) -> bool {
    match pattern.strip_suffix('*') {
        Some(prefix) => name.get(..prefix.len()).is_some_and(|s| s.eq_ignore_ascii_case(prefix)),
        None => name.eq_ignore_ascii_case(pattern),
    }
}

pub fn is_reserved_header(name: &str) -> bool {
    // WSGI servers read an underscore as a hyphen.
    let name = name.replace('_', "-");
    RESERVED_HEADERS.iter().any(|reserved| header_matches(reserved, &name))
}

/// Whether a query parameter needs no power, whatever its value.
pub fn is_plain_parameter(key: &str) -> bool {
    let mut special = PROJECT_KEYS.iter().chain(ALL_PROJECTS_KEYS).chain([&METHOD_KEY]);
    !special.any(|name| key.eq_ignore_ascii_case(name))
}

pub fn is_word(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b))
}

fn check_envelope(request: &Request) -> Result<(), String> {
    if request.microversion.as_deref().is_some_and(|version| !is_word(version)) {
        return Err("the microversion is malformed".into());
    }
    if request.query.iter().map(|(key, value)| key.len() + value.len() + 2).sum::<usize>()
        > QUERY_BYTES
    {
        return Err(format!("the query is longer than the limit of {QUERY_BYTES} bytes"));
    }
    if request.query.iter().any(|(key, _)| key == METHOD_KEY) {
        return Err(format!("the query parameter {METHOD_KEY:?} would change the method"));
    }
    for (name, value) in &request.headers {
        if !is_word(name) || value.contains(char::is_control) {
            return Err(format!("the header {name:?} is malformed"));
        }
        if is_reserved_header(name) {
            return Err(format!("the header {name:?} is the host's to set"));
        }
    }
    Ok(())
}

/// A body that a service might parse and the host cannot would escape the checks.
fn body(request: &Request) -> Result<Value, String> {
    let mut types = request.headers.iter().filter(|(name, _)| header_matches("content-type", name));
    let opaque = types.clone().next().is_some()
        && types.all(|(_, value)| !value.to_ascii_lowercase().contains("json"));
    match json::parse(&request.body) {
        Ok(body) => Ok(body),
        Err(_) if opaque || request.body.is_empty() => Ok(Value::Null),
        Err(fault) => Err(format!("the body {fault}")),
    }
}

/// Looks where OpenStack's APIs take an owner: at the top, in the envelope, and
/// in each item of a bulk request. Metadata is the user's own text.
fn names_other_project(body: &Value, project_id: &str) -> bool {
    let wrapped =
        body.as_object().into_iter().flatten().filter(|(key, _)| !key.starts_with("meta"));
    let objects = wrapped.flat_map(|(_, value)| match value {
        Value::Array(items) => items.as_slice(),
        single => std::slice::from_ref(single),
    });
    objects
        .chain([body])
        .flat_map(|object| PROJECT_KEYS.iter().filter_map(|key| object.get(key)))
        .any(|owner| !owner.is_null() && owner != project_id)
}
