//! `OS::Heat::SwiftSignalHandle`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use cresset_sdk::signals::Message;
use inlet::{Directions, Inlet};
use wait::{SWIFT, handle};

/// Takes the signals for an `OS::Heat::SwiftSignal`, in an object in Swift. Its reference is a
/// temporary URL to PUT them to.
///
/// A signal is empty, or a JSON object with any of `status`, `reason`, `data` and `id`.
#[derive(Properties)]
struct Handle {}

#[derive(Attributes)]
struct HandleAttributes {
    /// The URL.
    #[attribute(sensitive)]
    endpoint: String,
    /// A command that sends a signal. Add `--data-binary` and its JSON.
    #[attribute(sensitive)]
    curl_cli: String,
    /// Empty, as the URL needs none.
    token: String,
}

/// The URL holds no quote: its names are markers, and its signature is hexadecimal.
fn outcome(url: String) -> Outcome {
    let curl_cli = format!("curl -i -X PUT '{url}'");
    let attributes = HandleAttributes { endpoint: url.clone(), curl_cli, token: String::new() };
    Outcome::new().reference(url).attributes(&attributes)
}

fn open(exported: &Value) -> Result<Outcome> {
    let Directions::TempUrl(url) = Inlet::TempUrl.open()? else {
        return Err(Error::failed("Swift gave no URL"));
    };
    handle::begin(exported).map(|()| outcome(url))
}

#[resource]
impl Resource for Handle {
    const NAME: &str = "OS::Heat::SwiftSignalHandle";
    const CAPABILITIES: &[Capability] = &[Capability::SIGNALS, transport::dropbox::CAPABILITIES];
    const ALWAYS_PLAN: bool = true;
    type Attributes = HandleAttributes;

    fn create(&self) -> Result<Outcome> {
        open(&Value::Null)
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        handle::plan(plan, &SWIFT)
    }

    fn effects(&self, _plan: &Plan) -> Result<Effects> {
        Ok(Effects::contained())
    }

    // Servers hold its URL, so no failure is a reason to make another.
    fn observe(&self) -> Result<Observation> {
        Ok(Observation::present())
    }

    fn update(&self, _old: &Self) -> Result<Outcome> {
        handle::forget_failures(Inlet::TempUrl, &SWIFT)?;
        let url = String::from_value(&context::fact("reference"))?;
        context::conceal(&url)?;
        Ok(outcome(url))
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        if existing.external { Ok(Outcome::new()) } else { open(&existing.metadata) }
    }

    fn signal(&self, message: &Message) -> Result<Option<String>> {
        handle::handle(message, Inlet::TempUrl, &SWIFT)
    }

    fn delete(&self) -> Result<()> {
        inlet::close()
    }
}
