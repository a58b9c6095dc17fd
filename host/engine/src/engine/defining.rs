//! Begins the operations that give a stored stack another definition: an update and a restore.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::commands::begin;
use crate::error::{Error, Result};
use crate::history;
use crate::ids::DefinitionId;
use crate::operation::Launch;
use crate::records::{Definition, Steering, Unsettled, keys};
use crate::requests::Settings;
use crate::snapshot;
use crate::state::{Context, Write};
use crate::status::Action;
use crate::survey::steer::Course;

/// An update that has passed validation.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Update {
    pub definition: Definition,
    pub files: BTreeMap<String, String>,
    pub description: String,
    pub settings: Settings,
    pub converge: bool,
    /// How many resources the stack will hold.
    pub size: usize,
}

/// What such an operation is told beside its definition, and what it counts on.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Steer {
    pub steering: Steering,
    pub unsettled: Unsettled,
    /// What the stack had unsettled when the rest was worked out.
    pub found: Unsettled,
    /// The count of changes that the stack must still have.
    pub changes: Option<u64>,
    /// What history is to say first, such as that it is a way back.
    pub label: Option<String>,
}

impl Steer {
    pub fn of(Course { steering, unsettled, found, .. }: &Course) -> Self {
        let (steering, unsettled, found) = (steering.clone(), unsettled.clone(), found.clone());
        Self { steering, unsettled, found, changes: None, label: None }
    }
}

pub(super) async fn begin_update(
    context: &Context,
    launch: Launch,
    update: Update,
    steer: Steer,
) -> Result<()> {
    let Update { definition, files, description, settings, size, .. } = update;
    let stack = context.stack.record();
    let files_key = keys::files(&stack.id) + &definition.files;
    let launch = Launch { description: Some(description), settings: Some(settings), ..launch };
    begin_with(context, launch, (definition, &files), steer, |write| {
        write.batch.put(files_key, &files);
        write.batch.put(keys::roots(&stack.tenant) + &stack.place_in_lists(), &size);
    })
    .await
}

pub(super) async fn begin_restore(
    context: &Context,
    launch: Launch,
    id: &str,
    steer: Steer,
) -> Result<()> {
    let snapshot = snapshot::get(context, id).await?;
    if snapshot.status != Action::Snapshot.complete() {
        let what = format!("Restoring a snapshot that is {}", snapshot.status);
        return Err(Error::NotSupported(what));
    }
    let (definition, library) = snapshot::sources(context, &snapshot).await?;
    let launch = Launch { description: Some(definition.parse(&library)?.description()), ..launch };
    let steer = Steer { label: Some(format!("restores snapshot {id}")), ..steer };
    begin_with(context, launch, (definition, library.files()), steer, |_| {}).await
}

async fn begin_with(
    context: &Context,
    mut launch: Launch,
    (definition, files): (Definition, &BTreeMap<String, String>),
    Steer { steering, unsettled, found, changes, label }: Steer,
    more: impl FnOnce(&mut Write<'_>),
) -> Result<()> {
    let (stack, (old, library)) = (context.stack.record(), context.sources().await?);
    let settings = launch.settings.as_ref().unwrap_or(&stack.settings);
    let differences =
        history::changes((&old, library.files(), &stack.settings), (&definition, files, settings));
    let moves = steering.destinations().keys().filter_map(|id| unsettled.moves.get(id));
    let steps = history::steps(moves, &steering.imports);
    launch.operation.provenance.changes =
        label.into_iter().chain(steps).chain(differences).collect();
    launch.operation.steering = steering.unless_plain();
    launch.definition = Some((DefinitionId::generate(), definition));
    launch.unsettled = Some(unsettled);
    begin(context, launch, Some(files), |stack, write| {
        if stack.unsettled != found || changes.is_some_and(|count| count != stack.changes) {
            let name = &stack.name;
            return Err(Error::Outdated(format!(
                "Stack {name} has changed since this was planned."
            )));
        }
        more(write);
        Ok(())
    })
    .await
}
