//! `OS::Heat::UpdateWaitConditionHandle`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use cresset_sdk::signals::Message;
use wait::{CFN, Inlet, handle};

/// Takes the signals for a wait condition, and is replaced by every update. So each update waits
/// for new signals. Its reference is a signed URL, which `cfn-signal` takes.
#[derive(Properties)]
struct Handle {}

#[resource]
impl Resource for Handle {
    const NAME: &str = "OS::Heat::UpdateWaitConditionHandle";
    const CAPABILITIES: &[Capability] = &[Capability::SIGNALS];
    const ALWAYS_PLAN: bool = true;

    fn create(&self) -> Result<Outcome> {
        handle::open_signed(&Value::Null)
    }

    fn plan(&self, _: &Plan) -> Result<Verdict> {
        Ok(match context::is_rolling_back() {
            true => Verdict::new(Change::Unchanged),
            false => Verdict::new(Change::Replace).reason("every update replaces it"),
        })
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        handle::open_signed(&existing.metadata)
    }

    fn signal(&self, message: &Message) -> Result<Option<String>> {
        if message.body.is_null() { Ok(None) } else { handle::handle(message, Inlet::Cfn, &CFN) }
    }

    fn delete(&self) -> Result<()> {
        Ok(())
    }
}
