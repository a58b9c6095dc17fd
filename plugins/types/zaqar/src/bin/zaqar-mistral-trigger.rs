//! `OS::Zaqar::MistralTrigger`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use mistral::WORKFLOW;
use zaqar_types::{QUEUE, SUBSCRIPTION};

/// Runs a workflow for each of a queue's messages, which it finds in its environment as `notification`. A queue can have one.
#[derive(Properties)]
struct MistralTrigger {
    /// The name of the queue.
    #[property(refers = QUEUE, parent, custom = "zaqar.queue")]
    queue_name: String,
    /// The name or id of the workflow.
    #[property(custom = "mistral.workflow", update_allowed, local)]
    workflow_id: String,
    /// The input for each run.
    #[property(default = {}, update_allowed, local)]
    input: Object,
    /// Mistral's parameters for each run.
    #[property(default = {}, update_allowed, local)]
    params: Object,
    /// The seconds until it ends.
    #[property(default = 220367260800, range(min = 60), update_allowed)]
    ttl: i64,
}

#[derive(Attributes)]
struct MistralTriggerAttributes {
    /// All that Zaqar says of it.
    #[attribute(live, from = "")]
    show: Object,
}

impl MistralTrigger {
    /// What Zaqar posts to Mistral, with the message in the place that it knows.
    fn run(&self) -> Result<Value> {
        let mut params = self.params.to_value();
        let mut environment: Object = params.read("env")?;
        environment.insert("notification".into(), "$zaqar_message$".into());
        params["env"] = environment.into();
        Ok(json!({"workflow_id": self.workflow_id, "input": self.input, "params": params}))
    }
}

#[resource]
impl Rest for MistralTrigger {
    const NAME: &str = "OS::Zaqar::MistralTrigger";
    const KIND: Kind = SUBSCRIPTION;
    const CAPABILITIES: &[Capability] =
        &[zaqar_types::TO_OPEN_A_QUEUE, WORKFLOW.allow("GET", "/{ref}")];
    type Attributes = MistralTriggerAttributes;

    fn create(&self) -> Result<Outcome> {
        zaqar_types::subscribe(self, &self.queue_name)
    }

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        WORKFLOW.at(&self.workflow_id).read()?;
        let root = cloud::service(mistral::SERVICE)?.and_then(|it| it.url).unwrap_or_default();
        fields.send("subscriber", format!("trust+{root}/executions"));
        fields.send("options", json!({"post_data": self.run()?.to_string()}));
        Ok(())
    }

    fn updating(&self, _: &Self, fields: &mut Fields) -> Result<()> {
        let options = Object::from_iter([("post_data".to_owned(), self.run()?.to_string().into())]);
        fields.send("options", zaqar_types::with_trust(options)?);
        Ok(())
    }

    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        let claim = |queue: String| {
            let claim = Claim::new(format!("zaqar:mistral-trigger:{queue};"), "").whole().fixed();
            if held { claim.on(&queue) } else { claim }
        };
        Ok(Vec::from_iter(draft.known("queue_name")?.map(claim)))
    }

    fn observing(&self, drift: &mut Drift) -> Result<()> {
        let (live, wanted) = (mistral::parsed(&drift.body["options"], "post_data"), self.run()?);
        for property in ["workflow_id", "input", "params"] {
            if drift.is_own() && live[property] != wanted[property] {
                drift.report(property, live[property].clone());
            }
        }
        Ok(())
    }
}
