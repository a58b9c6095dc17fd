//! `OS::Mistral::CronTrigger`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;

const TRIGGER: Kind = Kind::new("cron_trigger", mistral::SERVICE, "/cron_triggers")
    .id_field("name")
    .natural_key(&["name"])
    .deleted_at_once();
/// Private data: the second before which it cannot have had all its runs, at one a minute.
const EARLIEST_END: &str = "earliest_end";

/// Runs a workflow at set times. Mistral deletes one that has had all its runs, so the lack of one that may have had them is no drift.
#[derive(Properties)]
struct CronTrigger {
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(generated)]
    name: Option<String>,
    /// What it runs.
    #[property(local)]
    workflow: Run,
    /// When it runs, as in a crontab. Give this or `first_time`.
    #[property(custom = "cron_expression")]
    pattern: Option<String>,
    /// When it first runs, in UTC: `2030-01-31 23:59`.
    #[property(field = "first_execution_time")]
    first_time: Option<String>,
    /// How often it runs. Default: for ever with a pattern, and else once.
    #[property(field = "remaining_executions")]
    count: Option<i64>,
}

/// Its parts.
#[derive(Properties)]
struct Run {
    /// The name of the workflow.
    #[property(custom = "mistral.workflow")]
    name: String,
    /// The input for each run.
    input: Object,
}

#[derive(Attributes)]
struct CronTriggerAttributes {
    /// When it next runs.
    #[attribute(live)]
    next_execution_time: String,
    /// How many runs are left.
    #[attribute(live)]
    remaining_executions: i64,
    /// All that Mistral says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for CronTrigger {
    const NAME: &str = "OS::Mistral::CronTrigger";
    const KIND: Kind = TRIGGER;
    const NAMED_BY: &str = "name";
    type Attributes = CronTriggerAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        draft.at_least_one(&["pattern", "first_time"])
    }

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        fields.send("workflow_name", &*self.workflow.name);
        fields.send("workflow_input", self.workflow.input.to_value().to_string());
        Ok(())
    }

    /// Mistral deletes no workflow that has a trigger.
    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        let workflow = draft.get("/workflow/name").text("");
        let name = if held { context::physical_id() } else { draft.known("name")? };
        let claim = |name| Claim::new(format!("mistral:trigger:{name};"), "").whole().fixed();
        let claim = name.filter(|name| !name.is_empty()).map(claim);
        Ok(Vec::from_iter(claim.map(|it| if held { it.on(workflow) } else { it })))
    }

    fn created(&self, trigger: &Handle) -> Result<()> {
        let first = trigger.read()?.text("next_execution_time").to_owned();
        let first = humantime::parse_rfc3339_weak(&first).ok();
        let first = first.and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
        let later = u64::try_from(self.count.unwrap_or(1) - 1).unwrap_or(0).saturating_mul(60);
        context::set_data(EARLIEST_END, first.map(|first| first.as_secs().saturating_add(later)))
    }

    fn observe(&self) -> Result<Observation> {
        let has_an_end = self.count.is_some() || self.pattern.is_none();
        let may_be_over =
            context::data::<Option<u64>>(EARLIEST_END)? <= Some(context::now() / 1000);
        if has_an_end && may_be_over { Ok(Observation::present()) } else { rest::observe(self) }
    }
}
