//! `OS::Nova::HostAggregate`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use python::as_texts;

const AGGREGATE: Kind = Kind::new("aggregate", "compute", "/os-aggregates")
    .envelope("aggregate")
    .list_key("aggregates")
    .natural_key(&["name"])
    .renamable()
    .deleted_at_once();
const ZONE: &str = "availability_zone";
const FOR_GOOD: &str = "Nova takes no zone away from an aggregate";

/// A set of compute hosts, which flavors or an availability zone can single out.
#[derive(Properties)]
struct HostAggregate {
    /// Its name.
    #[property(update_allowed)]
    name: String,
    /// The zone that its hosts are to form. Taking it out replaces the aggregate.
    #[property(update_allowed)]
    availability_zone: Option<String>,
    /// The names of its hosts.
    #[property(items(custom = "nova.host"), update_allowed, local)]
    hosts: Vec<String>,
    /// What the scheduler matches with extra specs.
    #[property(default = {}, update_allowed, local)]
    metadata: Object,
}

#[derive(Attributes)]
struct HostAggregateAttributes {
    /// All that Nova says of it.
    #[attribute(live, from = "")]
    show: Object,
}

/// The metadata in a body, without the zone that Nova keeps there.
fn metadata(body: &Value) -> Result<Object> {
    Ok(body.read::<Object>("metadata")?.into_iter().filter(|(key, _)| key != ZONE).collect())
}

fn set_hosts(aggregate: &Handle, wanted: &[String]) -> Result<()> {
    let read = || aggregate.get()?.unwrap_or_default().read::<Vec<String>>("hosts");
    let live = read()?;
    let leaving = live.iter().filter(|it| !wanted.contains(it)).map(|it| ("remove_host", it));
    let joining = wanted.iter().filter(|it| !live.contains(it)).map(|it| ("add_host", it));
    for (action, host) in leaving.chain(joining) {
        let is_done = || Ok(read()?.contains(host) == (action == "add_host"));
        aggregate.action(action, json!({"host": host})).ensure(is_done)?;
    }
    Ok(())
}

#[resource]
impl Rest for HostAggregate {
    const NAME: &str = "OS::Nova::HostAggregate";
    const FOR_ADMINS: bool = true;
    const KIND: Kind = AGGREGATE;
    const CAPABILITIES: &[Capability] = &[AGGREGATE
        .allow("POST", "/{own:aggregate}/action")
        .actions(&["add_host", "remove_host", "set_metadata"])];
    type Attributes = HostAggregateAttributes;

    fn created(&self, aggregate: &Handle) -> Result<()> {
        set_hosts(aggregate, &self.hosts)?;
        let (live, mut wanted) = (metadata(&aggregate.read()?)?, as_texts(&self.metadata));
        if live != wanted {
            for key in live.keys() {
                wanted.entry(key).or_insert(Value::Null);
            }
            aggregate.action("set_metadata", json!({"metadata": wanted})).repeatable()?;
        }
        Ok(())
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let verdict = rest::plan(self, plan)?;
        let replace = Verdict::new(Change::Replace).property(ZONE).reason(FOR_GOOD);
        let loses_zone = self.availability_zone.is_some() && !plan.new.is_given(ZONE);
        Ok(if loses_zone { verdict.or_worse(replace) } else { verdict })
    }

    fn effects(&self, plan: &Plan) -> Result<Effects> {
        let effects = Effects::contained().changing(&["show"]);
        let gains_zone = self.availability_zone.is_none() && plan.new.is_given(ZONE);
        Ok(if gains_zone { effects.irreversible(FOR_GOOD) } else { effects })
    }

    fn updating(&self, _: &Self, _: &mut Fields) -> Result<()> {
        self.created(&AGGREGATE.physical()?)
    }

    fn observing(&self, drift: &mut Drift) -> Result<()> {
        let live = metadata(&drift.body)?;
        if drift.is_own() {
            drift.lists(&["hosts"]);
            if live != as_texts(&self.metadata) {
                drift.report("metadata", live);
            }
        }
        Ok(())
    }

    fn delete(&self) -> Result<()> {
        AGGREGATE.owned().iter().try_for_each(|aggregate| set_hosts(aggregate, &[]))?;
        rest::delete::<Self>()
    }
}
