//! An object of a plain collection, from its create to its end.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Row;
use crate::ids;
use crate::state::{Db, Record, key};
use crate::time::Time;
use crate::timers::{self, Job};
use crate::wire::{Call, Caller, Fields, Refusal};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Step {
    Create,
    Update,
    Delete,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Plain {
    pub id: String,
    pub kind: String,
    pub project: String,
    pub status: String,
    pub fields: Value,
    /// The id of the object that holds it, or empty.
    pub(super) holder: String,
    /// What is under way, and how many changes have not finished.
    pub(super) step: Option<(Step, u32)>,
    created: Time,
    updated: Option<Time>,
}

impl Record for Plain {
    const TABLE: &'static str = "plain";

    fn id(&self) -> &str {
        &self.id
    }

    fn keys(&self) -> Vec<String> {
        let owned = format!("{}/{}", self.kind, self.project);
        let own = [key("kind", &self.kind), key("owned", owned), key("holder", &self.holder)];
        own.into_iter().chain(super::neutron::used_by(self).map(|id| key("uses", id))).collect()
    }
}

impl Plain {
    pub(super) fn new(db: &Db, row: &Row, project: &str, holder: &str) -> Self {
        let (kind, project, holder) = (row.kind.to_owned(), project.to_owned(), holder.to_owned());
        let (id, status, fields) = (ids::uuid(), row.manner.ready.to_owned(), row.defaults());
        Self {
            id,
            kind,
            project,
            status,
            fields,
            holder,
            step: None,
            created: db.now,
            updated: None,
        }
    }

    pub(super) fn row(&self) -> &'static Row {
        Row::named(&self.kind)
    }

    pub(super) fn visible(
        db: &Db,
        caller: &Caller,
        row: &Row,
        id: &str,
    ) -> Result<Arc<Self>, Refusal> {
        let is_seen =
            |it: &Arc<Self>| it.kind == row.kind && (row.is_public || caller.owns(&it.project));
        let named = || {
            db.find::<Self>("kind", row.kind)
                .into_iter()
                .find(|it| it.fields["name"] == id && is_seen(it))
        };
        (db.get(id).filter(is_seen))
            .or_else(|| row.by_name.then(named).flatten())
            .ok_or_else(|| Refusal::not_found(format!("{} {id} not found.", row.noun)))
    }

    /// The objects of one kind that it holds.
    pub(super) fn held(&self, db: &Db, kind: &str) -> Vec<Arc<Self>> {
        db.find::<Self>("holder", &self.id).into_iter().filter(|it| it.kind == kind).collect()
    }

    /// The objects that hold it, from the inside out.
    fn holders(&self, db: &Db) -> Vec<Arc<Self>> {
        std::iter::successors(db.get::<Self>(&self.holder), |it| db.get(&it.holder)).collect()
    }

    pub(super) fn view(&self, db: &Db) -> Value {
        let (row, mut view) = (self.row(), self.fields.clone());
        view.merge(json!({
            "project_id": self.project,
            row.id_field: self.id,
            row.manner.status: self.status,
            "created_at": self.created.naive(),
            "updated_at": self.updated.map(Time::naive),
        }));
        view.keep(|field| !field.is_empty());
        if row.manner.service == crate::dispatch::Service::Network {
            view["tenant_id"] = json!(self.project);
            view.keep(|field| !field.ends_with("_at"));
        }
        for link in row.links.iter().filter(|link| link.holds) {
            view.keep(|field| field != link.field);
            view[Row::named(link.to).plural] = json!([{"id": self.holder}]);
        }
        let is_listed = |other: &&Row| {
            let is_child = other.parent == row.kind && row.manner.wraps;
            is_child || other.links.iter().any(|link| link.holds && link.to == row.kind)
        };
        for other in super::collections().filter(is_listed) {
            view[other.plural] =
                self.held(db, other.kind).iter().map(|it| json!({"id": it.id})).collect();
        }
        (row.showing)(db, self, &mut view);
        view
    }

    /// Stores it, with a change under way.
    pub(super) fn begin(
        mut self,
        db: &mut Db,
        call: &Call,
        step: Step,
    ) -> Result<Arc<Self>, Refusal> {
        let row = self.row();
        if step != Step::Delete {
            self.require_unique(db)?;
        }
        let Some(pending) =
            row.manner.pending.filter(|it| !row.is_public && !it[step as usize].is_empty())
        else {
            let stored = db.put(self);
            if step == Step::Delete {
                stored.remove(db);
            }
            return Ok(stored);
        };
        if row.manner.locks {
            self.lock(db, step, pending[Step::Update as usize])?;
        }
        self.status = pending[step as usize].into();
        self.step = Some((step, self.step.map_or(1, |(_, unfinished)| unfinished + 1)));
        self.updated = (step != Step::Create).then_some(db.now);
        timers::soon(db, Job::Plain(self.id.clone()), call.doom.clone());
        Ok(db.put(self))
    }

    fn require_unique(&self, db: &Db) -> Result<(), Refusal> {
        let (fields, refusal) = self.row().unique;
        let values = |it: &Self| {
            Vec::from_iter(fields.iter().map(|name| it.fields[name].to_string().to_lowercase()))
        };
        let is_twin =
            |it: &Arc<Self>| it.kind == self.kind && it.id != self.id && values(it) == values(self);
        let is_taken = !fields.is_empty() && db.find("holder", &self.holder).iter().any(is_twin);
        if is_taken {
            Err(Refusal::conflict(refusal).kind(format!("duplicate_{}", self.row().singular)))
        } else {
            Ok(())
        }
    }

    fn lock(&self, db: &mut Db, step: Step, pending: &str) -> Result<(), Refusal> {
        let (holders, manner) = (self.holders(db), self.row().manner);
        let may_go = step == Step::Delete && manner.failed.contains(&&*self.status);
        let own = (holders.is_empty() && !may_go).then_some(self);
        if let Some(busy) =
            holders.iter().map(Arc::as_ref).chain(own).find(|it| it.status != manner.ready)
        {
            let (noun, id) = (busy.row().noun, &busy.id);
            return Err(Refusal::conflict(format!(
                "{noun} {id} is immutable and cannot be updated."
            )));
        }
        holders
            .iter()
            .for_each(|holder| db.edit::<Self>(&holder.id, |it| it.status = pending.into()));
        Ok(())
    }

    pub(super) fn remove(&self, db: &mut Db) {
        db.find::<Self>("holder", &self.id).iter().for_each(|held| held.remove(db));
        db.remove::<Self>(&self.id);
        (self.row().gone)(db, self);
    }
}

/// Ends one change to an object.
pub(crate) fn finish(db: &mut Db, id: &str, fails: bool) {
    let Some(mut object) = db.copy::<Plain>(id) else { return };
    let manner = object.row().manner;
    if manner.locks {
        for holder in object.holders(db) {
            db.edit::<Plain>(&holder.id, |it| it.status = manner.ready.into());
        }
    }
    match object.step.take() {
        Some((step, unfinished @ 2..)) => object.step = Some((step, unfinished - 1)),
        Some((Step::Delete, _)) if !fails => return object.remove(db),
        Some((step, _)) if fails => object.status = manner.failed[step as usize].into(),
        _ => object.status = manner.ready.into(),
    }
    db.put(object);
}
