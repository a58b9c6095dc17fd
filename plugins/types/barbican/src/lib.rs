//! Barbican's collections. Nothing in them can be changed, and nothing has a field for a marker.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use cresset_sdk::prelude::*;

const BARBICAN: Kind = Kind::service("key-manager")
    .vendor("Barbican")
    .id_is_url()
    .natural_key(&["name"])
    .key_repeats()
    .marker_query(&[("name", "{marker}"), ("limit", "100")])
    .ready(&["ACTIVE"])
    .failed(&["ERROR"])
    .deleted_at_once();

/// Secrets.
pub const SECRET: Kind = BARBICAN
    .kind("secret", "/secrets")
    .list_key("secrets")
    .id_field("secret_ref")
    .constraint(Constraint::new("barbican.secret").by_id().or_empty());
/// Named sets of secrets.
pub const CONTAINER: Kind = BARBICAN
    .kind("container", "/containers")
    .list_key("containers")
    .id_field("container_ref")
    .constraint(Constraint::new("barbican.container").by_id().or_empty());
/// Requests to make a key.
pub const ORDER: Kind = BARBICAN
    .kind("order", "/orders")
    .list_key("orders")
    .id_field("order_ref")
    .natural_key(&["/meta/name"])
    .marker_query(&[("meta", "{marker}"), ("limit", "100")])
    .fault_field("/error_reason");

/// The media type of a payload that is no text.
pub const BINARY: &str = "application/octet-stream";

/// A name as Barbican will have it, which is without spaces around it.
pub fn name(given: &Option<String>) -> String {
    let given = given.as_deref().map(str::trim).filter(|name| !name.is_empty());
    given.map_or_else(context::physical_name, str::to_owned)
}

/// A secret's payload: as it is if that is text, or else in base64. Null if it has none.
pub fn payload(secret: &Handle) -> Result<Value> {
    let request = secret.request(Method::Get, "/payload").header("Accept", BINARY);
    match request.send()? {
        answer if answer.is_success() => Ok(String::from_utf8(answer.body)
            .unwrap_or_else(|bytes| STANDARD.encode(bytes.as_bytes()))
            .into()),
        answer if answer.status == 404 => Ok(Value::Null),
        answer => Err(request.refusal(&answer)),
    }
}

/// The attributes of any container.
#[derive(Attributes)]
pub struct ContainerAttributes {
    /// Its URL.
    pub container_ref: String,
    /// Its status.
    pub status: String,
    /// The URL of each of its secrets, by the name that it has there.
    #[attribute(live)]
    pub secret_refs: Object,
    /// The services that have said that they use it.
    #[attribute(live)]
    pub consumers: Vec<Value>,
    /// All that Barbican says of it.
    #[attribute(live, from = "")]
    pub show: Object,
}

/// The URL of each secret in a container with this body, by its name.
pub fn secrets_in(container: &Value) -> Value {
    container
        .items("secret_refs")
        .iter()
        .map(|it| (it.text("name"), it["secret_ref"].clone()))
        .collect()
}

/// An attribute of the resource's container.
pub fn container_attribute(name: &str) -> Result<Value> {
    let body = rest::object::show(&CONTAINER)?;
    Ok(if name == "secret_refs" {
        secrets_in(&body)
    } else {
        ContainerAttributes::pick(&body, name)
    })
}

/// The fields of a container of some type, with these secrets by their names.
pub fn container(
    kind: &str,
    own_name: &Option<String>,
    secrets: &[(&str, Option<&str>)],
) -> Result<Fields> {
    let mut parts = Vec::new();
    for (name, secret) in secrets
        .iter()
        .filter_map(|(name, secret)| Some((name, secret.filter(|it| !it.is_empty())?)))
    {
        // Barbican takes nothing but the URL in its own spelling.
        parts.push(json!({"name": name, "secret_ref": SECRET.at(secret).read()?["secret_ref"]}));
    }
    Ok(Fields::of(&json!({"name": name(own_name), "type": kind, "secret_refs": parts})))
}

/// Refuses a container that would hold one secret twice.
pub fn require_distinct(draft: &Draft, paths: &[impl AsRef<str>]) -> Result<()> {
    let given =
        paths.iter().map(|path| draft.get(path.as_ref()).text("")).filter(|it| !it.is_empty());
    let ids = Vec::from_iter(given.map(|secret| SECRET.at(secret).id().to_owned()));
    match ids.iter().enumerate().find(|(at, id)| ids[..*at].contains(id)) {
        Some((_, id)) => Err(Error::invalid(format!("the secret {id} is given twice"))),
        None => Ok(()),
    }
}
