//! `AWS::CloudFormation::WaitConditionHandle`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use cresset_sdk::signals::Message;
use wait::{CFN, Inlet, handle};

/// Takes the signals for a wait condition. Its reference is a signed URL, which
/// `cfn-signal` takes.
#[derive(Properties)]
struct Handle {}

#[resource]
impl Resource for Handle {
    const NAME: &str = "AWS::CloudFormation::WaitConditionHandle";
    const CAPABILITIES: &[Capability] = &[Capability::SIGNALS];
    const ALWAYS_PLAN: bool = true;

    fn create(&self) -> Result<Outcome> {
        handle::open_signed(&Value::Null)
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
        // Issued again, the URL would follow the address that this host listens on, and
        // each server that was given it would be replaced.
        let url = String::from_value(&context::fact("reference"))?;
        context::conceal(&url)?;
        Ok(Outcome::new().reference(url))
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        handle::open_signed(&existing.metadata)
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
