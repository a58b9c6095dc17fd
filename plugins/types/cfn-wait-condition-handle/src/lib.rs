//! `AWS::CloudFormation::WaitConditionHandle`.

use cresset_sdk::prelude::*;
use cresset_sdk::signals::Message;
use wait::{CFN, Inlet, handle};

/// Takes the signals for a wait condition. Its reference is a signed URL, which
/// `cfn-signal` takes.
#[derive(Properties)]
struct Handle {}

/// The private data that holds the URL. Issued again, it would follow the address that
/// the host listens on, and each server that was given it would be replaced.
const URL: &str = "url";

fn outcome() -> Result<Outcome> {
    let url = match context::data::<Option<String>>(URL)? {
        Some(url) => url,
        None => signals::issue()?.wait_condition_url,
    };
    context::conceal(&url)?;
    context::set_data(URL, &*url)?;
    Ok(Outcome::new().reference(url))
}

fn open(exported: &Value) -> Result<Outcome> {
    let outcome = outcome()?;
    handle::begin(exported)?;
    Ok(outcome)
}

#[resource]
impl Resource for Handle {
    const NAME: &str = "AWS::CloudFormation::WaitConditionHandle";
    const CAPABILITIES: &[Capability] = &[Capability::SIGNALS];
    const ALWAYS_PLAN: bool = true;

    fn create(&self) -> Result<Outcome> {
        open(&Value::Null)
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        handle::plan(plan, &CFN)
    }

    fn effects(&self, _plan: &Plan) -> Result<Effects> {
        Ok(Effects::contained())
    }

    // Servers hold its URL, so no failure is a reason to make another.
    fn observe(&self) -> Result<Observation> {
        Ok(Observation::present())
    }

    fn update(&self, _old: &Self) -> Result<Outcome> {
        handle::forget_failures(Inlet::Cfn, &CFN)?;
        outcome()
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        open(&existing.metadata)
    }

    fn signal(&self, message: &Message) -> Result<Option<String>> {
        if message.body.is_null() {
            return Ok(None);
        }
        handle::handle(message, Inlet::Cfn, &CFN)
    }

    fn delete(&self) -> Result<()> {
        Ok(())
    }
}
