//! Gathers what the planner needs to know of one resource, from its plugin and the cloud, and
//! has it decide. It changes nothing in the cloud, and both a preview and the update itself come here, so
//! an update never does more than its preview said.

pub(crate) mod claims;
pub(crate) mod harm;
pub(crate) mod import;
pub(crate) mod likeness;
mod refresh;
pub(crate) mod watch;

use std::sync::Arc;

use cresset_contract::{Change, Export, Invocation, Verdict};
use cresset_template::ResourceDef;

pub(crate) use refresh::{is_stale, refreshed, sources};

use crate::error::{Stop, Work};
use crate::evaluate::Values;
use crate::ids::Epoch;
use crate::plan::{self, Health, Mode, Plan, Reading};
use crate::prepare::{Prepared, prepare, rules, upgraded};
use crate::records::{Condition, ResourceRecord};
use crate::state::{Compiled, Context, Incarnation};
use crate::task::{observe, parse, query_with_health};

/// An incarnation, and what it would take to keep it.
pub(crate) struct Candidate {
    pub incarnation: Arc<Incarnation>,
    /// Its record, as the stack's version of its plugin would have it.
    pub record: Arc<ResourceRecord>,
    pub plan: Plan,
}

/// What an update does about one resource.
pub(crate) struct Assessment {
    pub prepared: Prepared,
    pub choice: Choice,
}

pub(crate) enum Choice {
    Keep(Candidate),
    Refuse(Candidate),
    /// A new incarnation is made. These are the ones that could not be kept, the oldest first.
    Create(Vec<Candidate>),
    /// A new incarnation takes over an object. The candidate is a rehearsal of that, and is not stored.
    Import(Candidate),
}

impl Choice {
    /// Replaces an incarnation that could stay, since it has stopped asking for something that
    /// another resource needs, and only its end would free that.
    pub fn forfeit(self) -> Self {
        let Self::Keep(mut kept) = self else { return self };
        let reason = "another resource asks for what it has stopped asking for".to_owned();
        kept.plan.verdict =
            Verdict { change: Change::Replace, property: None, reason: Some(reason) };
        Self::Create(vec![kept])
    }
}

/// A name's incarnations, in the order in which they are tried. What the user has moved there or
/// imported comes first, but a rollback lets go of an import.
pub(crate) async fn in_order(
    context: &Context,
    name: &str,
    mode: Mode,
) -> Work<Vec<(Arc<Incarnation>, Arc<ResourceRecord>)>> {
    let (mut all, steering) = (context.candidates(name).await?, context.steering());
    let is_new_import = |record: &ResourceRecord| {
        let ResourceRecord { history, life, .. } = record;
        history.imported.is_some()
            && history.is_lent
            && history.born == mode.epoch
            && life.is_made()
    };
    all.retain(|(_, record)| !(mode.is_rollback && is_new_import(record)));
    all.sort_by_cached_key(|(_, record)| {
        let is_sent =
            steering.as_ref().is_some_and(|it| it.destinations().contains_key(&record.id));
        (!is_sent, !is_new_import(record), plan::preference(record, mode.epoch))
    });
    Ok(all)
}

/// What is to be done about a resource, unless the operator's rules keep the user from it.
pub(crate) async fn assess(
    context: &Context,
    compiled: &Compiled,
    resource: &ResourceDef,
    mode: Mode,
) -> Work<Assessment> {
    let assessment = choose(context, compiled, resource, mode).await?;
    let acts = match &assessment.choice {
        // Every update reaches a child stack, whose members are assessed for themselves.
        Choice::Keep(kept) => kept.plan.needs_task && kept.record.kept.child.is_none(),
        Choice::Create(_) | Choice::Import(_) => true,
        Choice::Refuse(_) => false,
    };
    match rules::against(context, resource, &assessment.prepared)
        .filter(|_| acts && !mode.is_rollback)
    {
        Some(cause) => Err(Stop::failed(cause)),
        None => Ok(assessment),
    }
}

/// Tries a name's incarnations in turn, and keeps the first that needs no replacement.
async fn choose(
    context: &Context,
    compiled: &Compiled,
    resource: &ResourceDef,
    mode: Mode,
) -> Work<Assessment> {
    let candidates = in_order(context, &resource.name, mode).await?;
    if let Some(id) = import::due(context, resource, &candidates) {
        return Box::pin(import::assess(context, compiled, resource, (&id, &candidates), mode))
            .await;
    }
    let (mut rejected, mut last) = (Vec::new(), None);
    for (incarnation, record) in candidates {
        let record = upgraded(context, &record).await?.map_or(record, Arc::new);
        let prepared = prepare(context, compiled, resource, Values::Given, Some(&record)).await??;
        let plan = Box::pin(plan_for(context, &record, &prepared, mode)).await?;
        if plan.health == Health::Broken && record.claims.held.is_some() {
            // What it holds was asked while it was well, and could still let go.
            context.edit(&incarnation, |record| record.claims.held = None);
        }
        // What a failed update has made cannot forbid a change that the original allows.
        let is_refused = plan.verdict.change == Change::Refuse
            && rejected.is_empty()
            && !plan::is_doomed(&record, mode.epoch);
        let candidate = Candidate { incarnation, record, plan };
        if candidate.plan.keeps() {
            return Ok(Assessment { prepared, choice: Choice::Keep(candidate) });
        } else if is_refused {
            return Ok(Assessment { prepared, choice: Choice::Refuse(candidate) });
        }
        rejected.push(candidate);
        last = Some(prepared);
    }
    let prepared = match last {
        Some(prepared) => prepared,
        None => prepare(context, compiled, resource, Values::Given, None).await??,
    };
    Ok(Assessment { prepared, choice: Choice::Create(rejected) })
}

/// Plans the way from one incarnation to what the template asks.
pub(crate) async fn plan_for(
    context: &Context,
    record: &ResourceRecord,
    prepared: &Prepared,
    mode: Mode,
) -> Work<Plan> {
    let Prepared { plugin, wanted, .. } = prepared;
    let mode = Mode { converge: mode.converge || record.is_as_found(), ..mode };
    if let Some(verdict) = plan::foregone(record, wanted) {
        return Ok(plan::conclude(record, wanted, verdict, (Health::Sound, None), mode));
    }
    let reading = match plugin {
        Some(_) if plan::is_deleted_in_part(record) => Reading::Gone,
        Some(plugin) if plan::needs_reading(record, &plugin.manifest, mode) => {
            match observe(context, record, plugin).await? {
                Reading::Gone if has_gone_with_a_peer(context, record, prepared) => Reading::Unread,
                Reading::Seen(mut seen) if record.is_as_found() => {
                    let fixed = Box::pin(likeness::fixed_differences(context, record, plugin));
                    for (name, live) in fixed.await? {
                        seen.properties.entry(name).or_insert(live);
                    }
                    Reading::Seen(seen)
                }
                reading => reading,
            }
        }
        _ => Reading::Unread,
    };
    let schema = plugin.as_ref().map(|plugin| &*plugin.manifest);
    let health = plan::health(record, schema, &reading, mode);
    let from = schema
        .and_then(|it| plan::starting_point(record, it, &reading, &wanted.draft.values, mode));
    let old = from.as_ref().unwrap_or(&record.properties);
    let verdict = decide(context, record, prepared, old, health).await?;
    Ok(plan::conclude(record, wanted, verdict, (health, from), mode))
}

/// Whether a tie between objects, such as an attachment, is to move off one that has been deleted
/// first. It has gone with that, as its plan has expected, and so is no case for a replacement.
fn has_gone_with_a_peer(context: &Context, record: &ResourceRecord, prepared: &Prepared) -> bool {
    let is_there =
        |name: &String| context.stack.named(name).iter().any(|it| record.requires.contains(&it.id));
    record.life.condition() == Condition::Sound
        && record.ledger.objects.is_empty()
        && record.properties != prepared.wanted.draft.values
        && !record.spec.peers.iter().all(is_there)
}

/// What the schema and the plugin say of the way from these properties.
pub(crate) async fn decide(
    context: &Context,
    record: &ResourceRecord,
    prepared: &Prepared,
    old: &cresset_contract::Object,
    health: Health,
) -> Work<Verdict> {
    let Prepared { plugin, wanted, .. } = prepared;
    let schema = plugin.as_ref().map(|plugin| &*plugin.manifest);
    let proposal = plan::propose(schema, (old, &wanted.draft), &record.kept.found, health);
    let failed = health != Health::Sound;
    let is_asked = |plugin: &&Arc<cresset_sandbox::ResourceType>| {
        let has_changed = plan::changed(old, &wanted.draft).next().is_some();
        plugin.manifest.has(Export::Plan)
            && health != Health::Gone
            && (failed || has_changed || plugin.manifest.always_plan)
    };
    let Some(plugin) = plugin.as_ref().filter(is_asked) else { return Ok(proposal) };
    let mut record = at_baseline(record, context.tree.epoch());
    record.spec.plugin_texts.clone_from(&wanted.spec.plugin_texts);
    record.spec.metadata.clone_from(&wanted.spec.metadata);
    let invocation =
        Invocation::Plan { old: old.clone(), new: wanted.draft.clone(), failed, proposal };
    parse(query_with_health(context, &record, plugin, invocation, health).await?.result?, "plan")
}

/// A record with the private data that an update of it would start from.
pub(crate) fn at_baseline(record: &ResourceRecord, epoch: Epoch) -> ResourceRecord {
    let mut rewound = record.clone();
    if let Some(holder) = record.baseline(epoch).and_then(|baseline| baseline.holder.as_ref()) {
        rewound.kept.data.clone_from(&holder.data);
    }
    rewound
}
