//! Draws a story from a seed.

use rand::Rng;
use rand::seq::IndexedRandom;
use serde_json::json;

use super::design::{Design, Link, Part};
use super::edit::Edit;
use super::editor::Editor;
use super::force::Passage;
use super::story::{Act, Failure, Kill, Sequel, Story, Update};
use super::types::TYPES;

/// How often something random is drawn again because it does not apply.
const TRIES: usize = 60;

/// Larger designs cost more, and find no more.
const MOST_PARTS: usize = 9;

/// `has_faults` says whether the cloud can be told to fail.
pub fn draw(seed: u64, has_faults: bool) -> Story {
    let mut author = Author { editor: Editor::new(seed, has_faults), has_faults };
    let first = author.first();
    let acts = match author.editor.rng.random_range(0..100) {
        0..28 => vec![Act::Update(Box::new(author.update(&[&first])))],
        28..55 => author.failures(&first, true),
        55..82 => author.failures(&first, false),
        82..96 => author.by_hand(&first),
        _ => author.marked(&first),
    };
    let mut story = Story { seed, first, acts, wrappers: Vec::new(), sequel: None };
    if author.chance(0.2) {
        // A record that an update left wrong shows only when the cloud is next read.
        let reached = story.updates().filter(|update| update.failure.is_none()).last();
        let design = reached.map_or(&story.first, |update| &update.design).clone();
        let update = Update { design, converge: true, ..Update::default() };
        story.acts.extend([Act::Check, Act::Update(Box::new(update))]);
    }
    while story.wrappers.len() < 2 && author.chance(0.25) {
        let (_, mut nest) = author.editor.nest(None);
        (nest.count, nest.has_parameters) = (1, false);
        // A type's first form is its plainest, which neither removes nor adds members.
        if let Some((type_name, form)) = &mut nest.form {
            form.clone_from(&TYPES[&*type_name].notes.forms[0].name);
        }
        story.wrappers.push(nest);
    }
    let parts = Vec::from_iter(story.first.parts.keys().copied());
    for update in story.updates_mut() {
        update.is_saved = author.chance(0.25);
        update.protected = author.editor.pick(parts.clone()).filter(|_| author.chance(0.25));
    }
    story.sequel = author.chance(0.4).then(|| Sequel {
        is_import: author.chance(0.4),
        fails: author.chance(0.3),
        kill: author.chance(0.4).then(|| author.kill(2)),
    });
    story
}

struct Author {
    editor: Editor,
    has_faults: bool,
}

impl Author {
    fn chance(&mut self, probability: f64) -> bool {
        self.editor.rng.random_bool(probability)
    }

    fn first(&mut self) -> Design {
        let mut design = loop {
            let mut design = Design::default();
            let has_case = self.chance(0.15) && self.editor.add_case(&mut design).is_some();
            let mut like: Option<Link> = None;
            for _ in usize::from(has_case)..self.editor.rng.random_range(1..=3) {
                // Two of a kind can swap what they hold.
                let again = like.take().filter(|_| self.chance(0.5));
                let added = self.editor.add(&mut design, again.as_ref(), None);
                let role = added.and_then(|id| design.parts[&id].role());
                like = role.map(|role| Link { role: role.to_owned(), ..Link::default() });
            }
            if design.is_sound() && design.parts.len() <= MOST_PARTS {
                break design;
            }
        };
        for (edit, probability) in [
            (Edit::NameToId, 0.2),
            (Edit::Depend, 0.15),
            (Edit::IntoNest, 0.45),
            (Edit::IntoNest, 0.15),
        ] {
            if self.chance(probability) {
                design =
                    (0..4).find_map(|_| edit.apply(&mut self.editor, &design)).unwrap_or(design);
            }
        }
        design
    }

    /// An update to an edit of the first of these designs, which can be reached from each of them.
    fn update(&mut self, earlier: &[&Design]) -> Update {
        let mut update = Update { design: earlier[0].clone(), ..Update::default() };
        let wanted = *[1, 1, 1, 2, 2, 3].choose(&mut self.editor.rng).unwrap();
        for _ in 0..TRIES {
            let edit = *Edit::ALL.choose_weighted(&mut self.editor.rng, |it| it.weight()).unwrap();
            let Some(design) = edit.apply(&mut self.editor, &update.design) else {
                continue;
            };
            let is_reachable = earlier.iter().all(|old| Passage::new(old, &design).is_possible());
            if is_reachable && design.parts.len() <= MOST_PARTS + 2 {
                update.design = design;
                update.edits.push(edit);
            }
            if update.edits.len() == wanted {
                break;
            }
        }
        let steps = steps(earlier[0], &update.design);
        update.kill = self.chance(0.3).then(|| self.kill(steps));
        update
    }

    fn kill(&mut self, steps: u64) -> Kill {
        let rng = &mut self.editor.rng;
        match rng.random_bool(0.5) {
            true => Kill::AtCall(rng.random_range(1..=4 * steps)),
            false => Kill::AtWrite {
                nth: rng.random_range(1..=4 + 5 * steps),
                keeps_unsynced: rng.random(),
            },
        }
    }

    /// Gives an update a failure, at about the size of the way from an earlier design.
    fn failing(&mut self, earlier: &Design, mut update: Update, rollback: bool) -> Update {
        let steps = steps(earlier, &update.design);
        // Only what holds data is slow to make or change, and so can end in an error.
        let changed = Passage::new(earlier, &update.design).changed();
        let types = changed.iter().filter_map(|id| update.design.parts[id].of_type());
        let slow = types.filter(|of| of.manifest.holds_data).count() as u64;
        let rng = &mut self.editor.rng;
        let failure = match rng.random_range(0..12) {
            0..3 if self.has_faults => Failure::Refusal(rng.random_range(1..=steps + 1)),
            3..7 if self.has_faults && slow > 0 => Failure::EndsInError(rng.random_range(1..=slow)),
            7 | 8 => Failure::Cancel(rng.random_range(1..=3 * steps)),
            _ => self.failing_resource(earlier, &mut update.design),
        };
        if rollback && update.kill.is_some() {
            update.kill = Some(self.kill(2 * steps));
        }
        Update { rollback, failure: Some(failure), ..update }
    }

    /// Adds a resource that fails once some or all of the changed ones have been dealt with.
    fn failing_resource(&mut self, first: &Design, design: &mut Design) -> Failure {
        let id = self.editor.next_id();
        let changed = Passage::new(first, design).changed();
        let mut part = Part {
            name: "failure".to_owned(),
            type_name: "OS::Heat::TestResource".to_owned(),
            properties: [("fail".to_owned(), json!(true))].into_iter().collect(),
            depends_on: design.parts.keys().copied().collect(),
            ..Part::default()
        };
        if let Some(one) = self.editor.pick(changed).filter(|_| self.chance(0.5)) {
            let home = design.parts[&one].home;
            let has_room = design.lineage(home).iter().all(|id| {
                let nest = &design.nests[id];
                !nest.is_direct && nest.count > 0
            });
            part.depends_on = [one].into();
            part.home = home.filter(|_| has_room && self.chance(0.5));
        }
        design.parts.insert(id, part);
        Failure::Resource(id)
    }

    /// An update that fails. Another follows unless it is rolled back, and may fail too.
    fn failures(&mut self, first: &Design, rollback: bool) -> Vec<Act> {
        let update = self.update(&[first]);
        let (mut designs, mut updates) = (vec![first.clone()], Vec::new());
        let mut failed = self.failing(first, update, rollback);
        loop {
            let mut design = failed.design.clone();
            if let Some(Failure::Resource(id)) = failed.failure {
                design.remove(id);
            }
            designs.push(design);
            let is_over = failed.rollback && self.chance(0.75);
            updates.push(failed);
            if is_over {
                break;
            }
            let next = self.next(&designs);
            if updates.len() > 1 || self.chance(0.8) {
                updates.push(next);
                break;
            }
            let rollback = self.chance(0.5);
            failed = self.failing(&designs[1], next, rollback);
        }
        updates.into_iter().map(|update| Act::Update(Box::new(update))).collect()
    }

    /// What follows a failed update: the same again, the way back, or an edit of either.
    fn next(&mut self, designs: &[Design]) -> Update {
        let mut from = Vec::from_iter(designs);
        let can_go_back = designs.iter().all(|it| Passage::new(it, &designs[0]).is_possible());
        if !can_go_back || self.chance(0.4) {
            from.reverse();
        }
        match self.chance(0.55) {
            true => self.update(&from),
            false => Update { design: from[0].clone(), ..Update::default() },
        }
    }

    fn by_hand(&mut self, first: &Design) -> Vec<Act> {
        let mut hands = Vec::new();
        for (id, part) in &first.parts {
            let all = part.of_type().into_iter().flat_map(|of| &of.notes.by_hand);
            let fitting =
                all.filter(|it| it.needs.iter().all(|it| part.properties.contains_key(it)));
            hands.extend(fitting.map(|hand| (*id, hand)));
        }
        let Some((part, hand)) = self.editor.pick(hands) else {
            return self.marked(first);
        };
        let is_undone = hand.undo.is_some() && (hand.is_outage || self.chance(0.5));
        let update = Update { converge: !is_undone, ..self.same_or_edited(first) };
        vec![
            Act::ByHand { part, name: hand.name.clone(), is_undone },
            Act::Update(Box::new(update)),
        ]
    }

    fn marked(&mut self, first: &Design) -> Vec<Act> {
        let part = self.editor.pick(first.parts.keys().copied()).unwrap();
        vec![Act::MarkUnhealthy { part }, Act::Update(Box::new(self.same_or_edited(first)))]
    }

    fn same_or_edited(&mut self, first: &Design) -> Update {
        match self.chance(0.3) {
            true => self.update(&[first]),
            false => Update { design: first.clone(), ..Update::default() },
        }
    }
}

/// Roughly how many resources an update acts on.
fn steps(old: &Design, new: &Design) -> u64 {
    let [made, left] =
        [Passage::new(old, new), Passage::new(new, old)].map(|it| it.changed().len());
    made.max(left).max(1) as u64
}
