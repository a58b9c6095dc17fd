//! Barbican v1. Nothing is encrypted, and the keys that orders make are random bytes.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::row::{Listing, Manner};
use super::{Plain, Row};
use crate::dispatch::Service;
use crate::ids;
use crate::state::Db;
use crate::time::Time;
use crate::wire::schema::Shape::{Choice, Int, List, Object, Open, Text};
use crate::wire::schema::{Field, MANY, TEXT, optional, required};
use crate::wire::{Answer, Call, Fields, Refusal, Reply};

const BARBICAN: &Manner =
    &Manner { listing: Listing::Offset, status: "status", ..Manner::of(Service::KeyManager) };
const ORDERS: &Manner = &Manner { answers: [202, 200, 204], ..*BARBICAN };

/// What its URLs start with, as a configured `host_href` does. The simulator's own port varies.
const ROOT: &str = "https://keys.example/v1";
const BINARY: &str = "application/octet-stream";
const NAME: Field = optional("name", TEXT);
const BITS: Field = optional("bit_length", Int(1, 32_767));

pub(super) const ROWS: &[Row] = &[
    Row {
        id_field: "secret_ref",
        updated_by: "",
        fields: &[
            NAME,
            BITS,
            optional("algorithm", TEXT),
            optional("mode", TEXT),
            optional("expiration", TEXT),
            optional(
                "secret_type",
                Choice(&["symmetric", "public", "private", "certificate", "passphrase", "opaque"]),
            ),
            optional("payload", Text(1, 20_000)),
            optional("payload_content_type", Choice(&["text/plain", BINARY])),
            optional("payload_content_encoding", Choice(&["base64"])),
        ],
        defaults: r#"{"secret_type": "opaque"}"#,
        creating: check_secret,
        showing: |_, secret, view| {
            view.keep(|field| !field.starts_with("payload"));
            if let Some(default) = secret.fields.text("payload_content_type") {
                view["content_types"] = json!({"default": default});
            }
            show(secret, view);
        },
        ..Row::new(BARBICAN, ("secret", "secrets"), "Secret", "/secrets")
    },
    Row {
        kind: "secret_containers",
        id_field: "container_ref",
        updated_by: "",
        fields: &[
            NAME,
            required("type", Choice(&["generic", "rsa", "certificate"])),
            optional("secret_refs", List(&Object(&[NAME, required("secret_ref", TEXT)]), MANY)),
        ],
        defaults: r#"{"secret_refs": [], "consumers": []}"#,
        creating: check_container,
        showing: |_, container, view| show(container, view),
        ..Row::new(BARBICAN, ("container", "containers"), "Secrets container", "/containers")
    },
    Row {
        id_field: "order_ref",
        updated_by: "",
        fields: &[
            required("type", Choice(&["key", "asymmetric"])),
            required(
                "meta",
                Open(&[required("algorithm", TEXT), required("bit_length", BITS.shape)]),
            ),
        ],
        ignored_filters: &["meta"],
        creating: fulfil,
        showing: |_, order, view| show(order, view),
        ..Row::new(ORDERS, ("order", "orders"), "Order", "/orders")
    },
];

pub(crate) fn route(db: &mut Db, call: &Call, path: &[&str]) -> Answer {
    if let ("GET", ["secrets", id, "payload"]) = (call.method.as_str(), path) {
        return payload(call, &*Plain::visible(db, &call.caller, Row::named("secrets"), id)?);
    }
    let reply = super::route(db, call, Service::KeyManager, path)?;
    if call.method != "POST" {
        return Ok(reply);
    }
    // The answer to a create has nothing but the new URL.
    let mut made: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
    let own = format!("{}_ref", path.concat().trim_end_matches('s'));
    made.keep(|field| field == own);
    Ok(Reply::json(reply.status, &made))
}

pub(super) fn id_in(url: &str) -> &str {
    url.rsplit('/').next().unwrap_or(url)
}

fn url_of(object: &Plain) -> String {
    format!("{ROOT}{}/{}", object.row().path, object.id)
}

fn show(object: &Plain, view: &mut Value) {
    view[object.row().id_field] = url_of(object).into();
    view["created"] = view["created_at"].take();
    view.keep(|field| !["created_at", "updated_at", "project_id"].contains(&field));
}

fn invalid(detail: &str) -> Refusal {
    Refusal::bad_request(format!("Provided object does not match schema: {detail}"))
}

fn bytes_of(secret: &Plain) -> Option<Vec<u8>> {
    let payload = secret.fields.text("payload")?.trim();
    match secret.fields["payload_content_type"] == BINARY {
        true => STANDARD.decode(String::from_iter(payload.split_whitespace())).ok(),
        false => Some(payload.into()),
    }
}

fn check_secret(db: &mut Db, _: &Call, secret: &mut Plain) -> Result<(), Refusal> {
    let has = |field| secret.fields.given(field).is_some();
    let is_binary = secret.fields["payload_content_type"] == BINARY;
    let end = secret.fields.text("expiration").and_then(Time::parse);
    let problem = if has("payload") != has("payload_content_type") {
        "'payload' and 'payload_content_type' go together"
    } else if is_binary != has("payload_content_encoding") {
        "payload_content_encoding does not suit the payload_content_type"
    } else if has("payload") && bytes_of(secret).is_none() {
        "Invalid payload for payload_content_encoding"
    } else if end.is_some_and(|end| end <= db.now) {
        "'expiration' is before current time"
    } else {
        secret.fields["name"] = json!(secret.fields.text("name").map(str::trim));
        return Ok(());
    };
    Err(invalid(problem))
}

fn payload(call: &Call, secret: &Plain) -> Answer {
    let missing = || Refusal::not_found("Not Found. Sorry but your secret has no payload.");
    let stored = secret.fields.text("payload_content_type").or(Some(BINARY));
    match call.header("accept").filter(|wanted| *wanted != "*/*").or(stored) {
        Some(wanted @ ("text/plain" | BINARY)) => {
            Ok(Reply::bytes(200, wanted, bytes_of(secret).ok_or_else(missing)?))
        }
        _ => Err(Refusal::new(406, "Wrong payload content-type.")),
    }
}

fn check_container(db: &mut Db, call: &Call, container: &mut Plain) -> Result<(), Refusal> {
    let parts = container.fields.items("secret_refs");
    let needed: &[&str] = match container.fields.text("type") {
        Some("rsa") => &["public_key", "private_key"],
        Some("certificate") => &["certificate"],
        _ => &[],
    };
    if !needed.iter().all(|name| parts.iter().any(|part| part["name"] == *name)) {
        return Err(invalid(&format!("The minimum required reference names are {needed:?}")));
    }
    for url in parts.iter().map(|part| part.string("secret_ref")) {
        if parts.iter().filter(|part| part["secret_ref"] == url).count() > 1 {
            return Err(invalid("Duplicate secret ids are not allowed."));
        }
        if !url.starts_with(ROOT) {
            return Err(invalid("Secret_ref does not match the configured hostname"));
        }
        Plain::visible(db, &call.caller, Row::named("secrets"), id_in(&url))?;
    }
    Ok(())
}

/// Makes what an order asks for. It outlasts the order.
fn fulfil(db: &mut Db, _: &Call, order: &mut Plain) -> Result<(), Refusal> {
    let (meta, project) = (order.fields["meta"].clone(), order.project.clone());
    if meta["bit_length"].as_u64().is_some_and(|bits| bits % 8 != 0) {
        return Err(Refusal::bad_request("Provided field value is not supported"));
    }
    let mut make = |kind: &str, fields: Value| {
        let mut object = Plain::new(db, Row::named(kind), &project, "");
        object.fields["name"] = meta["name"].clone();
        object.fields.merge(fields);
        url_of(&db.put(object))
    };
    let mut key = |secret_type: &str| {
        let (algorithm, bits) = (&meta["algorithm"], &meta["bit_length"]);
        let mut fields =
            json!({"secret_type": secret_type, "algorithm": algorithm, "bit_length": bits});
        fields
            .merge(json!({"payload": STANDARD.encode(ids::hex()), "payload_content_type": BINARY}));
        make("secrets", fields)
    };
    if order.fields["type"] == "key" {
        order.fields["secret_ref"] = key("symmetric").into();
        return Ok(());
    }
    let protection = meta.given("passphrase").map(|_| ("private_key_passphrase", "passphrase"));
    let parts =
        [("private_key", "private"), ("public_key", "public")].into_iter().chain(protection);
    let parts =
        Value::from_iter(parts.map(|(name, kind)| json!({"name": name, "secret_ref": key(kind)})));
    order.fields["container_ref"] =
        make("secret_containers", json!({"type": "rsa", "secret_refs": parts})).into();
    Ok(())
}
