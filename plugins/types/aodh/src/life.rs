//! An alarm from its create to its delete. Aodh changes one only by a PUT of the whole.

use cresset_sdk::prelude::*;
use cresset_sdk::rest::satisfies;

use crate::common::{ACTIONS, Common};

const ALARM: Kind =
    Kind::new("alarm", "alarming", "/alarms").vendor("Aodh").id_field("alarm_id").deleted_at_once();

/// The rights that any alarm takes.
pub const CAPABILITIES: Capability =
    Capability::all(&[ALARM.manage(), ALARM.look_up(), ALARM.allow_update()]);

/// Private data: the stack is suspended, so the alarm is off whatever the template says.
const IS_PAUSED: &str = "is_paused";

/// One type of alarm.
pub trait Alarm: Property {
    /// What Aodh calls the type.
    const TYPE: &str;

    /// Its rule, as Aodh takes it. `own` are the properties that are not [`Common`].
    fn rule(own: Value) -> Result<Value> {
        Ok(own)
    }

    /// The reverse: the properties that would give this rule. Those that mean the same as `own` are
    /// to be as it has them.
    fn properties(rule: Value, _own: &Value) -> Result<Value> {
        Ok(rule)
    }
}

/// The properties that are common, and the others.
fn split(alarm: &impl Alarm) -> Result<(Common, Value)> {
    let mut own = Object::from_value(&alarm.to_value())?;
    let common = Common::from_value(&own.clone().into())?;
    let shared = common.to_value();
    own.retain(|name, value| shared.get(name).is_none() && value != "");
    Ok((common, own.into()))
}

fn body<T: Alarm>(alarm: &T, name: &str) -> Result<Value> {
    let (common, own) = split(alarm)?;
    let mut body = common.fields();
    (body["name"], body["type"]) = (name.into(), T::TYPE.into());
    // With the defaults spelled out, a read shows whether a PUT whose answer was lost has landed.
    let mut rule = Object::from_value(&T::rule(own)?)?;
    for (name, value) in Object::from_value(&defaults::<T>())? {
        rule.entry(name).or_insert(value);
    }
    body[format!("{}_rule", T::TYPE)] = rule.into();
    body["description"] = body.text("description").into();
    if is_paused()? {
        body["enabled"] = false.into();
    }
    Ok(body)
}

/// What Aodh puts in a rule that leaves it out.
fn defaults<T: Alarm>() -> Value {
    match T::TYPE {
        "prometheus" => json!({"comparison_operator": "eq"}),
        kind if kind.starts_with("gnocchi") => {
            json!({"comparison_operator": "eq", "evaluation_periods": 1, "granularity": 60})
        }
        _ => json!({}),
    }
}

fn is_paused() -> Result<bool> {
    Ok(context::data::<Option<bool>>(IS_PAUSED)?.is_some())
}

/// Makes it. No template names an alarm, so its name can hold the marker.
pub fn create(alarm: &impl Alarm) -> Result<Outcome> {
    let marker = cloud::short_marker("alarm");
    let body = body(alarm, &format!("{}-{marker}", context::physical_name()))?;
    let (made, _) = ALARM.create_with(&marker, &ALARM.request(Method::Post).json(&body))?;
    made.make_physical().map(|()| Outcome::new())
}

/// Gives it these properties. It keeps its name and its state.
pub fn update(alarm: &impl Alarm) -> Result<Outcome> {
    let object = ALARM.physical()?;
    let live = object.read()?;
    let mut body = body(alarm, live.text("name"))?;
    body["state"] = live["state"].clone();
    object.update(body).map(|_| Outcome::new())
}

/// Turns it off, or gives it back what the template says.
pub fn set_paused(alarm: &impl Alarm, is_paused: bool) -> Result<()> {
    context::set_data(IS_PAUSED, is_paused.then_some(true))?;
    update(alarm).map(drop)
}

/// Its body, or null if it is gone.
pub fn attribute() -> Result<Value> {
    rest::object::show(&ALARM)
}

/// Takes one over.
pub fn import(existing: &Existing) -> Result<Outcome> {
    ALARM.import(existing).map(|_| Outcome::new())
}

/// Deletes it.
pub fn delete() -> Result<()> {
    ALARM.delete_owned()
}

/// Compares all that an update can change.
pub fn observe<T: Alarm>(alarm: &T) -> Result<Observation> {
    let live = attribute()?;
    if live.is_null() || ALARM.owned().is_empty() {
        return Ok(if live.is_null() { Observation::gone() } else { Observation::present() });
    }
    let (wanted, (_, own)) = (body(alarm, "")?, split(alarm)?);
    let mut drifted = Vec::new();
    for name in ["enabled", "severity", "repeat_actions"].into_iter().chain(ACTIONS) {
        // Python may or may not keep the two slashes of a URL that has no host.
        let plain =
            |value: &Value| cresset_sdk::parse_json(&value.to_string().replace("://?", ":?"));
        if !satisfies(&plain(&live[name])?, &plain(&wanted[name])?) {
            drifted.push((name.to_owned(), live[name].clone()));
        }
    }
    if !is_described_as(live.text("description"), wanted.text("description")) {
        drifted.push(("description".to_owned(), live["description"].clone()));
    }
    let found = T::properties(live[format!("{}_rule", T::TYPE)].clone(), &own)?;
    let defaults = defaults::<T>();
    for (name, value) in Object::from_value(&found)? {
        if own.get(&name).or(defaults.get(&name)).is_some_and(|wanted| !satisfies(&value, wanted)) {
            drifted.push((name, value));
        }
    }
    Ok(drifted
        .into_iter()
        .fold(Observation::present(), |seen, (name, live)| seen.property(&name, live)))
}

/// Aodh describes an alarm by itself if nobody else does.
fn is_described_as(live: &str, wanted: &str) -> bool {
    live == wanted
        || (wanted.is_empty() && (live.ends_with(" alarm rule") || live.starts_with("Alarm when ")))
}
