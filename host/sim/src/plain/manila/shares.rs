//! What can be done with a share: its labels, its size and its access rules.

use serde_json::{Value, json};

use crate::plain::Plain;
use crate::plain::life::Step;
use crate::plain::route::show;
use crate::state::Db;
use crate::wire::schema::Shape::{Choice, Flag};
use crate::wire::schema::{Field, METADATA, POSITIVE, TEXT, TEXT_OR_NULL, optional, required};
use crate::wire::{Answer, Call, Fields, Refusal, Reply};
use crate::{Settings, ids};

/// In a share's fields, and not shown: its access rules. Each is being applied until its `due`,
/// or with `leaves` being taken away.
pub(super) const ACCESS: &str = "access";

const RULE: &[Field] = &[
    required("access_type", Choice(&["ip", "user", "cert", "cephx"])),
    required("access_to", TEXT),
    optional("access_level", Choice(&["rw", "ro"])),
];
const LABELS: &[Field] = &[
    optional("display_name", TEXT_OR_NULL),
    optional("display_description", TEXT_OR_NULL),
    optional("is_public", Flag),
];

/// `path` follows the share's id.
pub(super) fn route(db: &mut Db, call: &Call, mut share: Plain, path: &[&str]) -> Answer {
    match (call.method.as_str(), path) {
        ("GET", ["export_locations"]) => {
            let location =
                json!({"id": share.id, "path": format!("192.0.2.10:/shares/{}", share.id)});
            return Ok(Reply::wrapped(200, "export_locations", vec![location]));
        }
        ("POST", ["action"]) => return act(db, call, share),
        ("PUT", ["metadata"]) => {
            let body = call.checked(&[required("metadata", METADATA)])?;
            share.fields["metadata"] = body["metadata"].clone();
            db.put(share);
            return Ok(Reply::json(200, &body));
        }
        ("PUT", []) => {}
        _ => return Err(Refusal::no_route()),
    }
    let labels = call.unwrap("share", LABELS)?;
    if labels.is_set("is_public") {
        call.caller.require_admin("share:set_public_share")?;
    }
    for (name, value) in labels.as_object().into_iter().flatten() {
        share.fields[name.trim_start_matches("display_")] = value.clone();
    }
    let share = db.put(share);
    Ok(show(db, &share, 200))
}

fn act(db: &mut Db, call: &Call, mut share: Plain) -> Answer {
    if share.status != "available" {
        return Err(Refusal::bad_request(format!(
            "Share status must be available, but is {}.",
            share.status
        )));
    }
    let (mut all, due) = (rules(db, &share), db.now.plus_ms(Settings::of(db).transition_ms).0);
    let reply = match call.action()?.as_str() {
        "extend" => return resize(db, call, share, "extend"),
        "shrink" => return resize(db, call, share, "shrink"),
        "allow_access" => {
            let mut rule = json!({"id": ids::uuid(), "access_level": "rw", "due": due});
            rule.merge(call.unwrap("allow_access", RULE)?);
            let is_same =
                |other: &Value| ["access_type", "access_to"].iter().all(|it| other[it] == rule[it]);
            if all.iter().any(is_same) {
                return Err(Refusal::bad_request("Share access exists."));
            }
            all.push(rule.clone());
            Reply::wrapped(200, "access", view(db, rule))
        }
        "deny_access" => {
            let id = call
                .unwrap("deny_access", &const { [required("access_id", TEXT)] })?
                .string("access_id");
            let rule = all.iter_mut().find(|rule| rule["id"] == id);
            rule.ok_or_else(|| Refusal::missing("Access rule", &id))?
                .merge(json!({"due": due, "leaves": true}));
            Reply::empty(202)
        }
        other => return Err(Refusal::bad_request(format!("There is no such action: {other}"))),
    };
    share.fields[ACCESS] = all.into();
    db.put(share);
    Ok(reply)
}

fn resize(db: &mut Db, call: &Call, mut share: Plain, action: &'static str) -> Answer {
    let size = call.unwrap(action, &const { [required("new_size", POSITIVE)] })?["new_size"].take();
    let (old, new) = (share.fields["size"].as_u64(), size.as_u64());
    if old == new || (old < new) != (action == "extend") {
        return Err(Refusal::bad_request(format!("The new size does not {action} the share.")));
    }
    share.fields["size"] = size;
    let id = share.begin(db, call, Step::Update)?.id.clone();
    db.edit::<Plain>(&id, |it| it.status = format!("{action}ing"));
    Ok(Reply::empty(202))
}

fn is_done(db: &Db, rule: &Value) -> bool {
    rule["due"].as_i64() <= Some(db.now.0)
}

fn rules(db: &Db, share: &Plain) -> Vec<Value> {
    let all = share.fields.items(ACCESS).iter();
    all.filter(|rule| !(rule.is_set("leaves") && is_done(db, rule))).cloned().collect()
}

fn view(db: &Db, mut rule: Value) -> Value {
    rule["state"] = json!(match (is_done(db, &rule), rule.is_set("leaves")) {
        (true, _) => "active",
        (false, true) => "denying",
        (false, false) => "applying",
    });
    rule.keep(|field| !["due", "leaves"].contains(&field));
    rule
}

pub(super) fn list_access(db: &Db, share: &Plain) -> Reply {
    Reply::wrapped(
        200,
        "access_list",
        Value::from_iter(rules(db, share).into_iter().map(|it| view(db, it))),
    )
}
