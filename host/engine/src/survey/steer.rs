//! Turns the moves and imports that an update asks for into its steering, and checks that
//! against the plan.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use cresset_contract::Change;

use super::preview::preview;
use crate::error::{Error, Result};
use crate::history::Retrace;
use crate::ids::ResourceId;
use crate::plan::{Mode, is_doomed, preference};
use crate::records::{Move, ResourceRecord, Steering, Unsettled, within};
use crate::state::{Compiled, Context, Placed};
use crate::text::hinted;
use crate::views::{Planned, Step};

/// They are kept in the stack's record until the update has committed.
const MOST_WISHES: usize = 1_000;
const LONGEST_TEXT: usize = 1_024;

/// What an update asks for beside its template.
#[derive(Clone, Copy)]
pub(crate) struct Wishes<'a> {
    pub moves: &'a BTreeMap<String, String>,
    pub imports: &'a BTreeMap<String, String>,
    /// For a way back to an earlier revision.
    pub retrace: Option<&'a Retrace>,
    pub bearing: Bearing,
}

/// What an update's templates say of the moves of a failed update before it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Bearing {
    /// They are that update's, so it goes on with them.
    Onwards,
    /// They are those from before it.
    Back,
    /// They are new, so only the names in them can tell.
    Unknown,
}

/// An update's steering, while it is being worked out.
pub(crate) struct Course {
    pub steering: Steering,
    /// What the root stack is to remember until its next commit.
    pub unsettled: Unsettled,
    /// What it remembered when this was worked out.
    pub found: Unsettled,
    /// Where else each incarnation may go that the user has not named, the likeliest first.
    choices: BTreeMap<ResourceId, VecDeque<String>>,
    /// The paths of the imports that the user has not named: those of a failed update, or of a way back.
    carried_over: Vec<String>,
    is_retracing: bool,
    bearing: Bearing,
}

impl Course {
    /// `root` is the stack as it is.
    pub async fn of(root: &Context, wishes: Wishes<'_>) -> Result<Self> {
        check_size(wishes)?;
        let unsettled = root.stack.record().unsettled.clone();
        let (steering, choices, carried_over) = Default::default();
        let mut course = Self {
            steering,
            found: unsettled.clone(),
            unsettled,
            choices,
            carried_over,
            is_retracing: wishes.retrace.is_some(),
            bearing: wishes.bearing,
        };
        if !wishes.moves.is_empty()
            || wishes.retrace.is_some()
            || !course.unsettled.moves.is_empty()
        {
            root.tree.build_index().await?;
            course.unsettled.moves.retain(|id, _| root.tree.index().with_id(id).is_some());
        }
        course.add_named(root, wishes.moves).await?;
        course.add_unnamed(root, wishes).await?;
        let mut imports = std::mem::take(&mut course.unsettled.imports);
        imports.retain(|path, id| {
            !wishes.imports.contains_key(path) && wishes.imports.values().all(|new| new != id)
        });
        if let Some(retrace) = wishes.retrace {
            imports = retrace.imports();
        }
        course.carried_over = imports.keys().cloned().collect();
        imports.extend(wishes.imports.clone());
        course.steering.imports = imports;
        Ok(course)
    }

    /// Whether the update is one like any other.
    pub fn is_plain(&self) -> bool {
        self.steering == Steering::default()
    }

    async fn add_named(&mut self, root: &Context, moves: &BTreeMap<String, String>) -> Result<()> {
        let refuse = |from: &str, to: &str, cause: &str| {
            Err(Error::BadRequest(format!("Cannot move {from} to {to}: {cause}.")))
        };
        let mut found = Vec::new();
        for (from, to) in moves {
            match self.locate(root, from).await? {
                Some(placed) => found.push((placed, from, to)),
                None => {
                    return refuse(
                        from,
                        to,
                        &format!("the stack has no resource {}", hinted(from)),
                    );
                }
            }
        }
        for (placed, from, to) in &found {
            if !self.steering.send(&placed.incarnation.id, to) {
                return refuse(from, to, "another move has the same start or the same end");
            }
            self.remember(root, placed, to);
        }
        let (steered, epoch) = (root.steered_by(self.steering.clone()), root.tree.epoch());
        for (placed, from, to) in found.iter().filter(|(_, from, to)| within(from, to).is_none()) {
            let is_in_the_way = |Placed { stack, incarnation }: &Placed| {
                let (record, theirs) = (incarnation.record(), steered.with(stack.clone()));
                incarnation.id != placed.incarnation.id
                    && record.life.is_made()
                    && record.history.born < epoch
                    && !is_doomed(&record, epoch)
                    && !theirs.is_moving(&record)
                    && theirs.destined_path(&record.name) == **to
            };
            if root.find(to).await?.iter().any(is_in_the_way) {
                return refuse(from, to, &format!("{to} exists. Move it too, or remove it first"));
            }
        }
        Ok(())
    }

    /// Adds the moves that a failed update has begun, and those of a way back.
    async fn add_unnamed(&mut self, root: &Context, wishes: Wishes<'_>) -> Result<()> {
        for path in wishes.retrace.iter().flat_map(|retrace| retrace.moved_paths()) {
            if let Some(placed) = self.locate(root, &path).await?
                && !self.unsettled.moves.contains_key(&placed.incarnation.id)
            {
                self.remember(root, &placed, &path);
            }
        }
        for (id, Move { from, to }) in self.unsettled.moves.clone() {
            let choices = match wishes.retrace {
                _ if self.steering.destinations().contains_key(&id) => continue,
                Some(retrace) => Vec::from_iter(retrace.former_path(&from)),
                None if wishes.bearing == Bearing::Back => vec![from, to],
                None => vec![to, from],
            };
            self.choices.insert(id.clone(), choices.into());
            self.try_next(&id);
        }
        let Some(retrace) = wishes.retrace else { return Ok(()) };
        for stack in root.subtree(|_| true).await? {
            let all = stack.stack.incarnations().into_iter().map(|it| it.record());
            self.steering.lent.extend(all.filter(|it| retrace.lends(it)).map(|it| it.id.clone()));
        }
        Ok(())
    }

    fn try_next(&mut self, id: &ResourceId) {
        self.steering.recall(id);
        while let Some(path) = self.choices.get_mut(id).and_then(VecDeque::pop_front) {
            if self.steering.send(id, &path) {
                self.unsettled.moves.get_mut(id).into_iter().for_each(|it| it.to.clone_from(&path));
                return;
            }
        }
    }

    fn remember(&mut self, root: &Context, Placed { stack, incarnation }: &Placed, to: &str) {
        let mut homes = root.stack.record().unsettled.homes();
        let home = homes.remove(&incarnation.id);
        let from =
            home.unwrap_or_else(|| root.with(stack.clone()).path_by(&incarnation.name, &homes));
        self.unsettled.moves.insert(incarnation.id.clone(), Move { from, to: to.to_owned() });
    }

    /// The incarnation that had a path at the last commit, or else the one that has it now.
    async fn locate(&self, root: &Context, path: &str) -> Result<Option<Placed>> {
        let stack = root.stack.record();
        let around = stack.unsettled.moves.iter();
        let around = around.filter_map(|(id, it)| Some((within(path, &it.from)?, id)));
        let moved = around.filter_map(|(rest, id)| Some((rest, root.tree.index().with_id(id)?)));
        let nearest = moved.min_by_key(|(rest, _)| rest.len());
        let path = match nearest {
            Some(("", placed)) => return Ok(Some(placed)),
            Some((rest, Placed { stack, incarnation })) => {
                root.with(stack).path_to(&incarnation.name).join("/") + rest
            }
            None => path.to_owned(),
        };
        let epoch = root.tree.epoch();
        let is_there = |it: &ResourceRecord| it.life.is_made() || it.kept.child.is_some();
        let mut found = root.find(&path).await?;
        found.retain(|it| is_there(&it.incarnation.record()));
        Ok(found.into_iter().min_by_key(|it| preference(&it.incarnation.record(), epoch)))
    }

    /// The plan, once all that the user has not named and the template has no place for is dropped.
    pub async fn plan(
        &mut self,
        root: &Context,
        compiled: &Arc<Compiled>,
        mode: Mode,
    ) -> Result<Vec<Planned>> {
        loop {
            let plan = preview(&root.steered_by(self.steering.clone()), compiled, mode).await;
            root.services.check_budget()?;
            let (plan, before) = (plan?, self.steering.clone());
            let places = Places::of(&plan);
            let mut refusal = None;
            for (id, to) in before.destinations() {
                let Some(cause) = places.objection(to) else { continue };
                match self.unsettled.moves.get(id).filter(|_| !self.choices.contains_key(id)) {
                    Some(Move { from, .. }) => {
                        refusal = Some(format!("Cannot move {from} to {to}: {cause}."))
                    }
                    None => self.try_next(id),
                }
            }
            for path in before.imports.keys() {
                let is_refused =
                    places.0.get(path).is_some_and(|it| it.step == Step::Change(Change::Refuse));
                let is_in_vain = self.is_retracing && is_refused;
                let Some(cause) = places.objection(path).or(is_in_vain.then(String::new)) else {
                    continue;
                };
                if self.carried_over.contains(path) {
                    self.steering.imports.remove(path);
                } else {
                    refusal = Some(format!("Cannot import {path}: {cause}."));
                }
            }
            if self.steering == before {
                self.unsettled.imports.clone_from(&self.steering.imports);
                let refusal =
                    refusal.or_else(|| self.doubt(&places)).or_else(|| places.twin_import());
                return refusal.map_or(Ok(plan), |refusal| Err(Error::BadRequest(refusal)));
            }
        }
    }

    /// Asks the user, if the template has a place for a failed update's move at both of its ends.
    fn doubt(&self, places: &Places<'_>) -> Option<String> {
        let is_open = self.bearing == Bearing::Unknown && !self.is_retracing;
        let unnamed = self.choices.keys().filter_map(|id| self.unsettled.moves.get(id));
        let has_both = |it: &&Move| it.from != it.to && places.has_like(&it.from, &it.to);
        let Move { from, to } =
            unnamed.filter(|_| is_open).filter(has_both).min_by_key(|it| &it.from)?;
        Some(format!(
            "An update that failed was moving {from} to {to}, and this template has both. Say which \
             it is to be: --move {from}={to} goes on with that, and --move {from}={from} takes it back."
        ))
    }
}

/// The resources of a new definition, by path.
struct Places<'a>(BTreeMap<String, &'a Planned>);

impl<'a> Places<'a> {
    fn of(plan: &'a [Planned]) -> Self {
        let all = Planned::flatten(plan).into_iter().filter(|it| !it.stakes.is_removal);
        Self(all.map(|planned| (planned.path(), planned)).collect())
    }

    fn has_like(&self, one: &str, other: &str) -> bool {
        let both = self.0.get(one).zip(self.0.get(other));
        // A holder's type is the name of its file, which may change.
        both.is_some_and(|(a, b)| {
            a.resource.type_name == b.resource.type_name
                || !(a.children.is_empty() || b.children.is_empty())
        })
    }

    /// Objects of different types may have one id, as a volume and its attachment do.
    fn twin_import(&self) -> Option<String> {
        let mut first = BTreeMap::new();
        self.0.iter().find_map(|(path, it)| {
            let id = it.imports.as_ref()?;
            let other = first.insert((id, &it.resource.type_name), path)?;
            Some(format!("Cannot import {id} as both {other} and {path}."))
        })
    }

    /// Why nothing can be sent to a path. Below a holder whose members are not known, anything can.
    fn objection(&self, path: &str) -> Option<String> {
        let mut above = path.match_indices('/').filter_map(|(at, _)| self.0.get(&path[..at]));
        match self.0.get(path) {
            Some(it) if it.stakes.is_retyped => Some(format!("{path} is of another type")),
            None if !above.any(|it| it.stakes.is_opaque) => {
                Some(format!("the new template has no resource {}", hinted(path)))
            }
            _ => None,
        }
    }
}

fn check_size(Wishes { moves, imports, .. }: Wishes<'_>) -> Result<()> {
    if moves.len() + imports.len() > MOST_WISHES {
        return Err(Error::OverLimit(format!(
            "an update may have {MOST_WISHES} moves and imports"
        )));
    }
    let mut texts = moves.iter().chain(imports).flat_map(|(path, value)| [path, value]);
    if texts.any(|text| !(1..=LONGEST_TEXT).contains(&text.len())) {
        let rule = format!("A move or an import takes paths and ids of 1 to {LONGEST_TEXT} bytes.");
        return Err(Error::BadRequest(rule));
    }
    Ok(())
}
