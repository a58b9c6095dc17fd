//! `OS::Heat::WaitConditionHandle`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use cresset_sdk::signals::{Access, Message};
use inlet::{Directions, Inlet};
use wait::{HOT, handle};

/// Takes the signals for a wait condition.
///
/// A signal is a JSON object with any of `status` (`SUCCESS` or `FAILURE`), `reason`,
/// `data` and `id`. One with an id that was seen before replaces the earlier one.
#[derive(Properties)]
struct Handle {
    /// How a guest sends a signal. With `TEMP_URL_SIGNAL`, a count above 1
    /// needs a Swift that keeps the versions of an object.
    #[property(
        default = "TOKEN_SIGNAL",
        one_of = ["CFN_SIGNAL", "TEMP_URL_SIGNAL", "HEAT_SIGNAL", "NO_SIGNAL", "ZAQAR_SIGNAL", "TOKEN_SIGNAL"]
    )]
    signal_transport: String,
}

#[derive(Attributes)]
struct HandleAttributes {
    /// With `TOKEN_SIGNAL`: a token that opens this handle alone.
    #[attribute(sensitive)]
    token: Option<String>,
    /// With `TOKEN_SIGNAL`: the URL to POST a signal to.
    endpoint: Option<String>,
    /// With `TOKEN_SIGNAL`: a command that sends a signal. Add `--data-binary` and its JSON.
    #[attribute(sensitive)]
    curl_cli: Option<String>,
    /// With another transport: what a guest needs to send a signal, as JSON text.
    #[attribute(sensitive)]
    signal: String,
}

fn log_in(access: &Access, key: &str, value: &str) -> Value {
    json!({
        "auth_url": access.auth_url,
        "username": access.username,
        "user_id": access.user_id,
        "password": access.password,
        "project_id": access.project_id,
        "domain_id": access.domain_id,
        "region_name": access.region_name,
        key: value,
    })
}

impl Handle {
    fn inlet(&self) -> Inlet {
        Inlet::named(&self.signal_transport)
    }

    fn open(&self, exported: &Value) -> Result<Outcome> {
        let mut by_token = None;
        let signal = match (self.inlet().open()?, self.inlet()) {
            (Directions::Host(access), Inlet::Token) => {
                by_token = Some(access);
                Value::Null
            }
            (Directions::Host(access), Inlet::Heat) => {
                log_in(&access, "alarm_url", &access.endpoint)
            }
            (Directions::Host(access), _) => json!({"alarm_url": access.wait_condition_url}),
            (Directions::TempUrl(url), _) => json!({"alarm_url": url}),
            (Directions::Queue(access, queue), _) => log_in(&access, "queue_id", &queue),
            (Directions::None, _) => json!({}),
        };
        handle::begin(exported)?;
        Ok(Outcome::new().attributes(&HandleAttributes {
            token: by_token.as_ref().map(|access| access.token.clone()),
            endpoint: by_token.as_ref().map(|access| access.endpoint.clone()),
            curl_cli: by_token.as_deref().map(curl),
            signal: python::dumps(&signal),
        }))
    }
}

/// The token and the URL hold nothing that a shell would act on: the host encodes names.
fn curl(Access { token, endpoint, .. }: &Access) -> String {
    let json = "-H 'Content-Type: application/json' -H 'Accept: application/json'";
    format!("curl -i -X POST -H 'X-Auth-Token: {token}' {json} {endpoint}")
}

#[resource]
impl Resource for Handle {
    const NAME: &str = "OS::Heat::WaitConditionHandle";
    const CAPABILITIES: &[Capability] = &[inlet::CAPABILITIES];
    const ALWAYS_PLAN: bool = true;
    type Attributes = HandleAttributes;

    fn create(&self) -> Result<Outcome> {
        self.open(&Value::Null)
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        handle::plan(plan, &HOT)
    }

    fn effects(&self, _plan: &Plan) -> Result<Effects> {
        Ok(Effects::contained())
    }

    // Servers hold its URL, so no failure is a reason to make another.
    fn observe(&self) -> Result<Observation> {
        Ok(Observation::present())
    }

    fn update(&self, _old: &Self) -> Result<Outcome> {
        handle::forget_failures(self.inlet(), &HOT)?;
        // Issued again, the URLs would follow the address that this host listens on.
        Ok(Outcome::new().pick::<HandleAttributes>(&context::attributes()))
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        self.open(&existing.metadata)
    }

    fn signal(&self, message: &Message) -> Result<Option<String>> {
        handle::handle(message, self.inlet(), &HOT)
    }

    fn delete(&self) -> Result<()> {
        inlet::close()
    }
}
