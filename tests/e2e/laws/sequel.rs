//! The laws of moves and imports. Each sequel changes names or ownership and nothing else, and
//! then goes back, so the stack must end as it began.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use cresset_contract::{Export, Method};
use cresset_engine::{Action, StackUpdate, Status, Submission};
use serde_json::{Value, json};

use super::course::Course;
use super::design::{Design, Home};
use super::edit::Edit;
use super::editor::Editor;
use super::law::Law;
use super::likeness::Likeness;
use super::render::render;
use super::story::{Sequel, Story, Update};
use super::venue::Stage;
use super::view::{Resource, View};
use crate::reliability::host::Order;

struct Scene<'a> {
    story: &'a Story,
    sequel: Sequel,
    law: Law,
    before: View,
    /// The update that changes nothing.
    same: StackUpdate,
}

/// Gives the law that it has put to the test, if the design has anything for it.
pub async fn play(story: &Story, design: &Design, stage: &mut Stage) -> Result<Option<Law>> {
    let Some(sequel) = story.sequel else { return Ok(None) };
    let before = View::of(stage, story.depth()).await?;
    let submission = stage.host().engine.submission(&before.stack).await?;
    let same =
        StackUpdate { submission, settings: before.stack.settings.clone(), ..Default::default() };
    let law = if sequel.is_import { Law::Import } else { Law::Move };
    let (scene, mut editor) =
        (Scene { story, sequel, law, before, same }, Editor::new(story.seed, false));
    // Ids that none of the story's designs has.
    (0..1_000).for_each(|_| _ = editor.next_id());
    let has_played = match sequel.is_import {
        true => scene.import(&mut editor, stage).await?,
        false => scene.moves(design, &mut editor, stage).await?,
    };
    let after = View::of(stage, story.depth()).await?;
    let [was, is] = [&scene.before, &after].map(|view| Likeness::of(view, design, &stage.venue));
    if let Some(detail) = is.differences(&was, &BTreeSet::new()) {
        bail!(law.broken("the way back did not lead to the stack as it was", detail));
    }
    Ok(has_played.then_some(law))
}

impl Scene<'_> {
    async fn moves(&self, design: &Design, editor: &mut Editor, stage: &mut Stage) -> Result<bool> {
        let mut moved = design.clone();
        for edit in [Edit::IntoNest, Edit::Rename, Edit::OutOfNest, Edit::IntoNest, Edit::Rename] {
            let edited =
                edit.apply(editor, &moved).filter(|it| moves_between(design, it).is_some());
            moved = edited.unwrap_or(moved);
        }
        let moves = moves_between(design, &moved).unwrap_or_default();
        let Some(any) = self.before.resources.first().filter(|_| !moves.is_empty()) else {
            return Ok(false);
        };
        let wrappers = any.view.path[..self.story.depth()].iter().map(|name| format!("{name}/"));
        let prefix: String = wrappers.collect();
        let mut order = self.same.clone();
        order.moves =
            moves.iter().map(|(from, to)| (prefix.clone() + from, prefix.clone() + to)).collect();
        let Submission { template, files, .. } =
            render(&self.story.wrap(&moved), "", &stage.venue.stock);
        (order.submission.template, order.submission.files) = (template, files);
        let course = self.take(stage, order, self.sequel.fails).await?;
        self.require_quiet(&course.writes, &course.after)?;
        if !self.sequel.fails {
            stage.host_mut().perform(&Order::RollBack).await?;
            let after = View::of(stage, self.story.depth()).await?;
            self.require(Action::Update.complete(), &after)?;
            self.require_quiet(&stage.host().saboteur.take_writes(), &after)?;
        }
        Ok(true)
    }

    async fn import(&self, editor: &mut Editor, stage: &mut Stage) -> Result<bool> {
        let can_import = |it: &&Resource| {
            let owns = it.id().is_some_and(|id| self.before.object(id).is_some());
            let has_export = it.of_type().is_some_and(|of| of.manifest.has(Export::ImportExisting));
            // A guest that runs cannot be told of a new place to poll, so its import is refused.
            let transport =
                it.view.properties.get("software_config_transport").and_then(Value::as_str);
            let is_told = matches!(transport, Some("POLL_TEMP_URL" | "ZAQAR_MESSAGE"));
            owns && has_export && !is_told && it.view.child.is_none() && !it.address.contains('*')
        };
        let Some(Resource { view, .. }) =
            editor.pick(self.before.resources.iter().filter(can_import))
        else {
            return Ok(false);
        };
        let mut order = self.same.clone();
        let Submission { template, files, .. } = &mut order.submission;
        let mut has_it = Vec::from_iter(files.values_mut().chain([template]).filter_map(|text| {
            let parsed: Value = serde_json::from_str(text).ok()?;
            (parsed["resources"][&view.name]["type"] == view.type_name).then_some((text, parsed))
        }));
        let [(text, parsed)] = &mut has_it[..] else { return Ok(false) };
        parsed["resources"][&view.name] =
            json!({"type": view.type_name, "external_id": view.physical_id});
        **text = parsed.to_string();
        let course = self.take(stage, order, false).await?;
        self.require_quiet(&course.writes, &course.after)?;
        for fails in self.sequel.fails.then_some(true).into_iter().chain([false]) {
            let mut course = self.take(stage, self.same.clone(), fails).await?;
            // An import may mark its object, and send what the cloud does not show.
            course
                .writes
                .retain(|it| it.type_name != view.type_name || it.request.method == Method::Delete);
            self.require_quiet(&course.writes, &course.after)?;
        }
        Ok(true)
    }

    /// Updates the stack, with the sequel's kill. If it `fails`, that is at its very end.
    async fn take(&self, stage: &mut Stage, mut order: StackUpdate, fails: bool) -> Result<Course> {
        if fails {
            let mut template: Value = serde_json::from_str(&order.submission.template)?;
            let all = Vec::from_iter(template["resources"].as_object().unwrap().keys().cloned());
            template["resources"]["last failure"] = json!({"type": "OS::Heat::TestResource", "depends_on": all, "properties": {"fail": true}});
            (order.submission.template, order.settings.rollback) = (template.to_string(), true);
        }
        let update = Update { kill: self.sequel.kill, ..Update::default() };
        let asked = format!(
            "{:?}\n{} {:#?}",
            order.moves, order.submission.template, order.submission.files
        );
        let course = Course::take(stage, &update, order, self.story.depth()).await?;
        let course = course
            .map_err(|error| self.law.broken("it was refused", format!("{error}\n{asked}")))?;
        let action = if fails { Action::Rollback } else { Action::Update };
        self.require(action.complete(), &course.after).map(|()| course)
    }

    fn require(&self, status: Status, View { stack, .. }: &View) -> Result<()> {
        if stack.status != status {
            bail!(self.law.broken(
                "the update failed",
                format!("{} {:?}", stack.reason, stack.rolled_back())
            ));
        }
        Ok(())
    }

    /// Requires that nothing was written, and that the cloud has the objects that it had.
    fn require_quiet(
        &self,
        writes: &[crate::reliability::saboteur::Write],
        after: &View,
    ) -> Result<()> {
        if let Some(write) = writes.first() {
            let detail =
                format!("{} {} {}", write.type_name, write.request.method, write.request.path);
            bail!(self.law.broken("it wrote to the cloud", detail));
        }
        let ids = |view: &View| {
            BTreeSet::from_iter(view.objects.iter().map(|it| (it.kind.to_string(), it.id.clone())))
        };
        let changed = &ids(&self.before) ^ &ids(after);
        if !changed.is_empty() {
            bail!(self.law.broken("objects have come or gone", format!("{changed:?}")));
        }
        Ok(())
    }
}

/// The moves that take each part and nest to its place in another design. None if that changes
/// what a group holds.
fn moves_between(old: &Design, new: &Design) -> Option<BTreeMap<String, String>> {
    let places = |design: &Design| {
        let parts = design.parts.iter().map(|(id, it)| (*id, (it.home, it.name.clone())));
        BTreeMap::from_iter(
            parts.chain(design.nests.iter().map(|(id, it)| (*id, (it.home, it.name.clone())))),
        )
    };
    let path = |design: &Design, (home, name): &(Home, String)| {
        let nests = Vec::from_iter(design.lineage(*home).iter().map(|id| &design.nests[id]));
        let names = Vec::from_iter(nests.iter().map(|it| &*it.name).chain([&**name])).join("/");
        nests.iter().all(|nest| !nest.is_group()).then_some(names)
    };
    let (from, mut moves) = (places(old), BTreeMap::new());
    for (id, to) in places(new) {
        if let Some(from) = from.get(&id).filter(|from| **from != to) {
            moves.insert(path(old, from)?, path(new, &to)?);
        }
    }
    Some(moves)
}
