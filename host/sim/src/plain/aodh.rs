//! Aodh v2. Nothing is evaluated: a test or a user sets an alarm off.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::row::{Listing, Manner};
use super::{Plain, Row};
use crate::dispatch::Service;
use crate::state::Db;
use crate::wire::schema::Shape::{self, Any, Choice, Flag, Int, List, Object};
use crate::wire::schema::{COUNT, Field, LONG_TEXT, MANY, TEXT, optional, required};
use crate::wire::{Answer, Call, Fields, Refusal};
use crate::{Error, keystone};

const AODH: &Manner = &Manner { listing: Listing::Bare, ..Manner::of(Service::Alarming) };

const STATES: &[&str] = &["alarm", "ok", "insufficient data"];
const SCHEMES: [&str; 8] =
    ["http", "https", "trust+http", "trust+https", "zaqar", "trust+zaqar", "trust+heat", "log"];
const ACTIONS: Shape = List(&LONG_TEXT, MANY);
const OPERATOR: Shape = Choice(&["lt", "le", "eq", "ne", "ge", "gt"]);
const COMPARISON: Field = optional("comparison_operator", OPERATOR);
const THRESHOLD: Field = required("threshold", Any);
const METHOD: Field = required("aggregation_method", TEXT);
const PERIODS: Field = optional("evaluation_periods", Int(1, 100));
const GRANULARITY: Field = optional("granularity", Int(1, 365 * 86_400));
const METRIC: Field = required("metric", TEXT);
const RESOURCE_TYPE: Field = required("resource_type", TEXT);
const QUERY: Field = required("query", LONG_TEXT);
const TRAIT: Shape = Object(&[
    optional("field", TEXT),
    optional("op", OPERATOR),
    optional("type", TEXT),
    optional("value", TEXT),
]);
const WINDOW: Shape = Object(&[
    required("name", TEXT),
    required("start", TEXT),
    required("duration", COUNT),
    optional("description", TEXT),
    optional("timezone", TEXT),
]);
const BY_RESOURCES: &str = "gnocchi_aggregation_by_resources_threshold_rule";

pub(super) const ROWS: &[Row] = &[Row {
    id_field: "alarm_id",
    fields: &[
        required("name", LONG_TEXT),
        required("type", TEXT),
        optional("description", LONG_TEXT),
        optional("enabled", Flag),
        optional("repeat_actions", Flag),
        optional("severity", Choice(&["low", "moderate", "critical"])),
        optional("state", Choice(STATES)),
        optional("alarm_actions", ACTIONS),
        optional("ok_actions", ACTIONS),
        optional("insufficient_data_actions", ACTIONS),
        optional("time_constraints", List(&WINDOW, MANY)),
        optional(
            "event_rule",
            Object(&[optional("event_type", TEXT), optional("query", List(&TRAIT, MANY))]),
        ),
        optional("prometheus_rule", Object(&[COMPARISON, THRESHOLD, QUERY])),
        optional("composite_rule", Shape::Dict(&List(&Any, MANY))),
        optional(
            "loadbalancer_member_health_rule",
            Object(&[
                required("pool_id", TEXT),
                required("stack_id", TEXT),
                required("autoscaling_group_id", TEXT),
            ]),
        ),
        optional(
            "gnocchi_resources_threshold_rule",
            Object(&[
                COMPARISON,
                THRESHOLD,
                METHOD,
                PERIODS,
                GRANULARITY,
                METRIC,
                RESOURCE_TYPE,
                required("resource_id", TEXT),
            ]),
        ),
        optional(
            "gnocchi_aggregation_by_metrics_threshold_rule",
            Object(&[
                COMPARISON,
                THRESHOLD,
                METHOD,
                PERIODS,
                GRANULARITY,
                required("metrics", List(&TEXT, MANY)),
            ]),
        ),
        optional(
            BY_RESOURCES,
            Object(&[
                COMPARISON,
                THRESHOLD,
                METHOD,
                PERIODS,
                GRANULARITY,
                METRIC,
                RESOURCE_TYPE,
                QUERY,
            ]),
        ),
    ],
    defaults: r#"{"enabled": true, "repeat_actions": false, "severity": "low", "state": "insufficient data",
        "alarm_actions": [], "ok_actions": [], "insufficient_data_actions": [], "time_constraints": []}"#,
    saving: |_, call, alarm| {
        // A PUT replaces the whole alarm.
        let (given, defaults) = (call.json()?, alarm.row().defaults());
        for field in alarm.row().fields.iter().filter(|field| given.get(field.name).is_none()) {
            alarm.fields[field.name] = defaults[field.name].clone();
        }
        alarm.fields["user_id"] = json!(call.caller.user);
        check_actions(call, &alarm.fields)?;
        complete_rule(alarm)
    },
    showing: |_, alarm, view| {
        view.keep(|field| {
            let is_other_rule = field.ends_with("_rule") && alarm.fields[field].is_null();
            !field.ends_with("_at") && !is_other_rule
        });
    },
    ..Row::new(AODH, ("alarm", "alarms"), "Alarm", "/alarms")
}];

pub(crate) fn route(db: &mut Db, call: &Call, path: &[&str]) -> Answer {
    super::route(db, call, Service::Alarming, path)
}

fn actions<'a>(fields: &'a Value, state: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    fields.items(&format!("{}_actions", state.replace(' ', "_"))).iter().filter_map(Value::as_str)
}

fn check_actions(call: &Call, fields: &Value) -> Result<(), Refusal> {
    let all = Vec::from_iter(STATES.iter().flat_map(|state| actions(fields, state)));
    if let Some(url) = all.iter().find(|url| url.starts_with("log:") && !call.caller.is_admin()) {
        return Err(Refusal::new(401, format!("You are not authorized to create action: {url}")));
    }
    if call.caller.is_trusted && all.iter().any(|url| url.starts_with("trust+")) {
        return Err(Refusal::new(500, "You are not authorized to perform the requested action."));
    }
    let is_known = |url: &&str| url.split_once(':').is_some_and(|(it, _)| SCHEMES.contains(&it));
    all.into_iter()
        .find(|url| !is_known(url))
        .map_or(Ok(()), |url| Err(Refusal::bad_request(format!("Unsupported action {url}"))))
}

/// Fills in the defaults, and narrows a search to the project's own resources.
fn complete_rule(alarm: &mut Plain) -> Result<(), Refusal> {
    let kind = alarm.fields.string("type");
    let name = format!("{kind}_rule");
    let Some(given) = alarm.fields.given(&name).cloned() else {
        return Err(Refusal::bad_request(format!("{name} must be set for {kind} type alarm")));
    };
    let mut rule = with_defaults(&kind, given)?;
    if name == BY_RESOURCES {
        let invalid = |_| Refusal::bad_request("Invalid input for field/attribute rule/query.");
        let query: Value = serde_json::from_str(&rule.string("query")).map_err(invalid)?;
        let own = json!({"=": {"created_by_project_id": alarm.project}});
        rule["query"] = json!({"and": [own, query]}).to_string().into();
    }
    if alarm.fields.filled("description").is_none() {
        alarm.fields["description"] = match rule.text("event_type") {
            Some(event) => format!("Alarm when {event} event occurred.").into(),
            None => format!("{kind} alarm rule").into(),
        };
    }
    alarm.fields[&name] = rule;
    Ok(())
}

fn with_defaults(kind: &str, given: Value) -> Result<Value, Refusal> {
    let mut rule = match kind {
        "event" => json!({"event_type": "*", "query": []}),
        "prometheus" => json!({"comparison_operator": "eq"}),
        "composite" | "loadbalancer_member_health" => json!({}),
        _ => json!({"comparison_operator": "eq", "evaluation_periods": 1, "granularity": 60}),
    };
    rule.merge(given);
    if let Some(threshold) = rule.get_mut("threshold") {
        let number = threshold
            .as_f64()
            .ok_or_else(|| Refusal::bad_request("The threshold is no number."))?;
        *threshold = number.into();
    }
    for operator in ["and", "or"] {
        for part in rule.get_mut(operator).and_then(Value::as_array_mut).into_iter().flatten() {
            *part = with_defaults(part.text("type").unwrap_or("composite"), part.clone())?;
        }
    }
    Ok(rule)
}

/// A POST that Aodh's notifier would send.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notification {
    /// Where it goes.
    pub url: String,
    /// For a `trust+` action: the `X-Auth-Token`, which acts for the alarm's user.
    pub token: Option<String>,
    /// Its JSON.
    pub body: Value,
}

pub(crate) fn set_off(db: &mut Db, wanted: &str, state: &str) -> Result<Vec<Notification>, Error> {
    if !STATES.contains(&state) {
        return Err(Error::Refused(format!("an alarm's state is one of {STATES:?}")));
    }
    let mut fitting = db.find::<Plain>("kind", "alarms");
    fitting.retain(|alarm| alarm.id == wanted || alarm.fields.string("name").contains(wanted));
    let [alarm] = &fitting[..] else {
        let count = fitting.len();
        return Err(Error::Refused(format!(
            "{count} alarms have the id {wanted:?}, or that in their name"
        )));
    };
    let fields = &alarm.fields;
    if !fields.is_set("enabled") || (fields["state"] == state && !fields.is_set("repeat_actions")) {
        return Ok(Vec::new());
    }
    db.edit::<Plain>(&alarm.id, |it| it.fields["state"] = state.into());
    let body = json!({
        "alarm_name": fields["name"],
        "alarm_id": alarm.id,
        "severity": fields["severity"],
        "previous": fields["state"],
        "current": state,
        "reason": "Set off by hand.",
        "reason_data": {},
    });
    let notification = |action: &str| {
        let trusted = action.strip_prefix("trust+");
        let token =
            trusted.map(|_| keystone::token_for(db, &fields.string("user_id"), &alarm.project));
        let url = trusted.unwrap_or(action).to_owned();
        url.starts_with("http").then(|| Notification { url, token, body: body.clone() })
    };
    Ok(actions(fields, state).filter_map(notification).collect())
}
