//! What can be seen of a world at rest, in a form that is the same from run to run.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Result, ensure};
use cresset_sim::{Inventory, Item};
use serde_json::Value;

use super::census;
use super::world::{SEED, World};

/// Fields that count requests, or that the cloud draws at random.
const NOISE: &[&str] =
    &["links", "revision_number", "serial", "updated_at", "provider:segmentation_id"];

static SEEDED: LazyLock<HashSet<String>> =
    LazyLock::new(|| ids(&SEED.inventory().unwrap()).collect());

pub fn ids(inventory: &Inventory) -> impl Iterator<Item = String> {
    inventory.0.values().flatten().map(|item| item.id.clone())
}

/// Statements about a world, each with the number of times that it holds.
#[derive(Default)]
pub struct Sight(BTreeMap<String, usize>);

impl Sight {
    /// The stack, its events and the cloud. Objects with one of the `old` ids keep it, so that a
    /// needless replacement shows.
    pub async fn of(world: &World, old: &HashSet<String>) -> Result<Self> {
        let mut sight = Self::default();
        sight.stack(world, old).await?;
        sight.cloud(world, old).await?;
        Ok(sight)
    }

    fn note(&mut self, statement: String) {
        *self.0.entry(statement).or_default() += 1;
    }

    async fn stack(&mut self, world: &World, old: &HashSet<String>) -> Result<()> {
        // A scaling group names its members at random.
        let place = |path: &[String], name: &str, type_name: &str| match path.len() {
            0 => name.to_owned(),
            depth => format!("{type_name} at depth {depth}"),
        };
        let stack = world.stack().await?;
        self.note(format!("stack {}: {}", stack.status, blur(own_words(&stack.reason), old)));
        let resources = world.engine.resources(&stack, usize::MAX).await?;
        let places: HashMap<_, _> = (resources.iter())
            .map(|it| ((&it.path, &it.name), place(&it.path, &it.name, &it.type_name)))
            .collect();
        for it in &resources {
            let place = place(&it.path, &it.name, &it.type_name);
            for name in &it.required_by {
                let dependant = places.get(&(&it.path, name)).unwrap_or(name);
                self.note(format!("resource {place}: required by {dependant}"));
            }
            let metadata = Value::Object(world.metadata(it).await?);
            self.fields(&format!("metadata of {place}"), &metadata, old);
            let id = it.physical_id.as_deref().map(|id| if old.contains(id) { id } else { "new" });
            self.note(format!("resource {place}: {}, id {id:?}", it.status));
            for doubt in &it.doubts {
                self.note(format!("doubt of {place}: {} {}", doubt.method, doubt.path));
            }
        }
        for snapshot in world.engine.snapshots(&stack).await? {
            self.note(format!("snapshot {}", snapshot.status));
        }
        for (event, sequence) in world.events().await?.into_iter().zip(1..) {
            ensure!(event.sequence == sequence, "event {sequence} is missing");
            if event.reason.ends_with("a twin from a request that landed late") {
                continue;
            }
            let (name, type_name) = event.resource.unwrap_or(("stack".into(), "stack".into()));
            self.note(format!("event {}: {}", place(&event.path, &name, &type_name), event.status));
        }
        Ok(())
    }

    async fn cloud(&mut self, world: &World, old: &HashSet<String>) -> Result<()> {
        // Nova deletes the nameless volume that it made for a server, once that server has gone.
        let is_leaving = |item: &Item| item.name.is_empty() && item.status == "deleting";
        while world.sim.inventory()?.of("volumes").iter().any(is_leaving) {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        let mut kinds = Vec::new();
        for (kind, items) in world.sim.inventory()?.0 {
            let made = items.iter().filter(|item| !SEEDED.contains(&item.id)).count();
            (0..made).for_each(|_| self.note(format!("one of the {kind}")));
            kinds.extend((made > 0).then_some(kind));
        }
        let is_wanted = |kind: &str| kinds.iter().any(|it| it == kind);
        for object in census::take(&world.caller.session, is_wanted).await? {
            if !SEEDED.contains(&object.id) {
                self.fields(object.kind, &object.body, old);
            }
        }
        Ok(())
    }

    fn fields(&mut self, place: &str, value: &Value, old: &HashSet<String>) {
        match value {
            Value::Object(fields) => {
                for (key, value) in fields.iter().filter(|(key, _)| !NOISE.contains(&&key[..])) {
                    self.fields(&format!("{place}.{}", blur(key, old)), value, old);
                }
            }
            Value::Array(items) => items.iter().for_each(|item| self.fields(place, item, old)),
            Value::String(text) => self.note(format!("{place} = {:?}", blur(text, old))),
            other => self.note(format!("{place} = {other}")),
        }
    }

    /// Fails with the first few differences from what an undisturbed run ended with.
    pub fn require_like(&self, model: &Self) -> Result<()> {
        let surplus = |one: &Self, other: &Self, word: &str| -> Vec<String> {
            let excess = |(statement, count): (&String, &usize)| {
                let extra = count.saturating_sub(other.0.get(statement).copied().unwrap_or(0));
                (extra > 0).then(|| format!("{extra} too {word}: {statement}"))
            };
            one.0.iter().filter_map(excess).collect()
        };
        let mut differences = [surplus(self, model, "many"), surplus(model, self, "few")].concat();
        // One object too many differs in all of its fields, which would hide the rest.
        differences.sort_by_key(|line| (line.contains(" = "), line.contains(": event ")));
        differences.truncate(6);
        ensure!(differences.is_empty(), "{}", differences.join("\n    "));
        Ok(())
    }
}

/// A reason without the text of a service's refusal, which a fault may have cut off.
fn own_words(reason: &str) -> &str {
    let answer = reason.find(" answered ").and_then(|at| Some(at + reason[at..].find(": ")?));
    &reason[..answer.unwrap_or(reason.len())]
}

/// A text without the ids, addresses and times that differ from run to run.
fn blur(text: &str, old: &HashSet<String>) -> String {
    const SHORTEST: usize = 7;
    if old.contains(text) {
        return text.to_owned();
    }
    let is_noise = |c: char| matches!(c, '0'..='9' | 'a'..='f' | '.' | ':' | '-' | 'T' | 'Z');
    let pieces = text.split_inclusive(|c| !is_noise(c)).map(|piece| {
        let (run, end) = piece.split_at(piece.find(|c| !is_noise(c)).unwrap_or(piece.len()));
        [if run.len() < SHORTEST { run } else { "#" }, end]
    });
    pieces.flatten().collect()
}

/// Deletes the stack. Fails unless the cloud is then as it was seeded, and the store holds
/// nothing but history.
pub async fn require_clean_delete(world: &mut World) -> Result<()> {
    world.delete().await?;
    let inventory = world.sim.inventory()?;
    let objects = inventory.0.iter().flat_map(|(kind, all)| all.iter().map(move |it| (kind, it)));
    let orphans: Vec<_> = objects.filter(|(_, item)| !SEEDED.contains(&item.id)).collect();
    ensure!(orphans.is_empty(), "the delete left orphans: {orphans:?}");
    ensure!(ids(&inventory).count() >= SEEDED.len(), "the delete took what was not the stack's");
    Ok(())
}
