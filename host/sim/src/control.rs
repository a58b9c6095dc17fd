//! The routes under `/_sim`, which do what [`Sim`]'s methods do for a test in another process.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::dispatch::Service;
use crate::wire::{Answer, Fields, Refusal, Reply, Request};
use crate::{Addition, Error, Settings, Sim};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Add {
    kind: Addition,
    name: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Endpoint {
    #[serde(rename = "type")]
    service_type: String,
    url: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Alarm {
    alarm: String,
    state: String,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::new(if matches!(error, Error::Refused(_)) { 400 } else { 500 }, error.to_string())
    }
}

pub(crate) fn answer(sim: &Sim, request: &Request) -> Reply {
    route(sim, request).unwrap_or_else(|refusal| Service::Identity.refuse(&refusal))
}

fn route(sim: &Sim, request: &Request) -> Answer {
    match (
        request.method.as_str(),
        request.path.strip_prefix("/_sim/").ok_or_else(Refusal::no_route)?,
    ) {
        ("GET", "inventory") => return Ok(show(sim.inventory()?)),
        ("GET", "requests") => return Ok(show(sim.requests())),
        ("GET", "traffic") => return Ok(show(sim.traffic())),
        ("GET", "faults") => return Ok(show(sim.faults()?)),
        ("GET", "settings") => return Ok(show(sim.settings()?)),
        ("POST", "objects") => {
            let Add { kind, name } = read(request)?;
            return Ok(Reply::wrapped(201, "id", sim.add(kind, &name)?));
        }
        ("POST", "alarms") => {
            let Alarm { alarm, state } = read(request)?;
            return Ok(show(sim.set_off(&alarm, &state)?));
        }
        ("POST", "endpoints") => {
            let Endpoint { service_type, url } = read(request)?;
            sim.set_endpoint(&service_type, &url);
        }
        ("PATCH", "settings") => {
            let mut merged = json!(sim.settings()?);
            merged.merge(read::<serde_json::Map<_, _>>(request)?.into());
            let merged = Settings::deserialize(merged)
                .map_err(|error| Refusal::bad_request(error.to_string()))?;
            sim.configure(|settings| *settings = merged)?;
        }
        ("POST", "faults") => sim.inject(read(request)?)?,
        ("DELETE", "faults") => sim.clear_faults()?,
        ("DELETE", "requests") => sim.clear_requests(),
        _ => return Err(Refusal::no_route()),
    }
    Ok(Reply::empty(204))
}

fn show(value: impl Serialize) -> Reply {
    Reply::json(200, &json!(value))
}

fn read<T: DeserializeOwned>(request: &Request) -> Result<T, Refusal> {
    // A web page cannot send this type to another origin without asking first.
    if !request.header("content-type").is_some_and(|given| given.starts_with("application/json")) {
        return Err(Refusal::new(415, "Send the header Content-Type: application/json."));
    }
    serde_json::from_slice(&request.body).map_err(|error| Refusal::bad_request(error.to_string()))
}
