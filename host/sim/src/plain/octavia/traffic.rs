//! What decides where Octavia's traffic goes: health monitors, and L7 policies with their rules.

use serde_json::json;

use super::parts::{DESCRIPTION, NAME, OCTAVIA, PROJECT, TAGS, UP};
use crate::plain::row::Link;
use crate::plain::{Plain, Row};
use crate::state::Db;
use crate::wire::schema::Shape::{Choice, Flag, Int, Matching};
use crate::wire::schema::{COUNT, POSITIVE, TEXT, UUID, optional, required};
use crate::wire::{Call, Fields, Refusal};

const METHODS: &[&str] =
    &["GET", "HEAD", "POST", "PUT", "DELETE", "TRACE", "OPTIONS", "CONNECT", "PATCH"];

pub(in crate::plain) const ROWS: &[Row] = &[
    Row {
        fields: &[
            NAME,
            UP,
            TAGS,
            PROJECT,
            required("pool_id", UUID).fixed(),
            required("type", Choice(&["PING", "TCP", "HTTP", "HTTPS", "TLS-HELLO", "UDP-CONNECT"]))
                .fixed(),
            required("delay", COUNT),
            required("timeout", COUNT),
            required("max_retries", Int(1, 10)),
            optional("max_retries_down", Int(1, 10)),
            optional("http_method", Choice(METHODS)),
            optional("url_path", Matching(|path| path.starts_with('/'), "a path")),
            optional("expected_codes", TEXT),
        ],
        defaults: r#"{"name": "", "admin_state_up": true, "tags": [], "max_retries_down": 3,
            "operating_status": "ONLINE"}"#,
        links: &[Link { field: "pool_id", to: "pools", holds: true }],
        unique: (&["pool_id"], "This pool already has a health monitor"),
        saving: complete_check,
        ..Row::new(
            OCTAVIA,
            ("healthmonitor", "healthmonitors"),
            "Health Monitor",
            "/lbaas/healthmonitors",
        )
    },
    Row {
        fields: &[
            NAME,
            DESCRIPTION,
            UP,
            TAGS,
            PROJECT,
            required("listener_id", UUID).fixed(),
            required("action", Choice(&["REJECT", "REDIRECT_TO_POOL", "REDIRECT_TO_URL"])),
            optional("redirect_pool_id", UUID),
            optional("redirect_url", Matching(|url| url.starts_with("http"), "a URL")),
            optional("position", POSITIVE),
        ],
        defaults: r#"{"name": "", "description": "", "admin_state_up": true, "tags": [],
            "operating_status": "ONLINE"}"#,
        links: &[
            Link { field: "listener_id", to: "listeners", holds: true },
            Link { field: "redirect_pool_id", to: "pools", holds: false },
        ],
        saving: |db, _, policy| {
            choose_target(policy)?;
            take_place(db, policy);
            Ok(())
        },
        gone: |db, policy| number(db, others(db, policy)),
        showing: |_, policy, view| {
            view.keep(|field| field != "listeners");
            view["listener_id"] = json!(policy.holder);
        },
        ..Row::new(OCTAVIA, ("l7policy", "l7policies"), "L7Policy", "/lbaas/l7policies")
    },
    Row {
        kind: "l7rules",
        parent: "l7policies",
        fields: &[
            UP,
            TAGS,
            PROJECT,
            required("type", Choice(&["HOST_NAME", "PATH", "FILE_TYPE", "HEADER", "COOKIE"])),
            required(
                "compare_type",
                Choice(&["REGEX", "STARTS_WITH", "ENDS_WITH", "CONTAINS", "EQUAL_TO"]),
            ),
            required("value", TEXT),
            optional("key", TEXT),
            optional("invert", Flag),
        ],
        defaults: r#"{"admin_state_up": true, "tags": [], "invert": false, "operating_status": "ONLINE"}"#,
        saving: |_, _, rule| match matches!(rule.fields.text("type"), Some("HEADER" | "COOKIE")) {
            true if rule.fields.filled("key").is_none() => {
                Err(Refusal::bad_request("Invalid L7 Rule: this type requires a key"))
            }
            _ => Ok(()),
        },
        ..Row::new(OCTAVIA, ("rule", "rules"), "L7Rule", "/rules")
    },
];

/// Only a check over HTTP has a method, a path and codes, and it always has them.
fn complete_check(_: &mut Db, call: &Call, monitor: &mut Plain) -> Result<(), Refusal> {
    let (kind, body) = (monitor.fields.string("type"), call.json()?);
    for (name, default) in [("http_method", "GET"), ("url_path", "/"), ("expected_codes", "200")] {
        if kind.starts_with("HTTP") {
            monitor.fields[name] = monitor.fields.text(name).unwrap_or(default).into();
        } else if body["healthmonitor"].get(name).is_some() {
            return Err(Refusal::bad_request(format!(
                "{name} is not a valid option for health monitors of type {kind}"
            )));
        }
    }
    Ok(())
}

fn choose_target(policy: &mut Plain) -> Result<(), Refusal> {
    let targets = [("REDIRECT_TO_POOL", "redirect_pool_id"), ("REDIRECT_TO_URL", "redirect_url")];
    for (action, field) in targets {
        if policy.fields["action"] != action {
            policy.fields[field].take();
        } else if policy.fields[field].is_null() {
            return Err(Refusal::bad_request(format!(
                "Invalid L7 Policy arguments: {field} must not be None"
            )));
        }
    }
    Ok(())
}

/// The ids of the listener's other policies, in their order.
fn others(db: &Db, policy: &Plain) -> Vec<String> {
    let mut all = db.find::<Plain>("holder", &policy.holder);
    all.retain(|other| other.kind == policy.kind && other.id != policy.id);
    all.sort_by_key(|other| other.fields["position"].as_u64());
    all.iter().map(|other| other.id.clone()).collect()
}

fn number(db: &mut Db, policies: Vec<String>) {
    for (id, position) in policies.iter().zip(1..) {
        db.edit::<Plain>(id, |it| it.fields["position"] = json!(position));
    }
}

/// A policy pushes those behind it back, and a position past the end is the end.
fn take_place(db: &mut Db, policy: &mut Plain) {
    let mut all = others(db, policy);
    let wanted = policy.fields.read::<usize>("position").unwrap_or(usize::MAX);
    let place = wanted.saturating_sub(1).min(all.len());
    all.insert(place, policy.id.clone());
    number(db, all);
    policy.fields["position"] = json!(place + 1);
}

pub(super) fn require_no_redirect(db: &mut Db, _: &Call, pool: &mut Plain) -> Result<(), Refusal> {
    let policies = db.find::<Plain>("owned", format!("l7policies/{}", pool.project).as_str());
    match policies.iter().find(|policy| policy.fields["redirect_pool_id"] == *pool.id) {
        Some(policy) => {
            Err(Refusal::conflict(format!("Pool {} is in use by L7 policy {}", pool.id, policy.id)))
        }
        None => Ok(()),
    }
}
