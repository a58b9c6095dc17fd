//! Turns records into the views that users see.

use std::collections::BTreeSet;

use cresset_contract::Object;
use cresset_template::{Lookup, OutputDef, weight};
use serde_json::Value;

use crate::error::{Entity, Error, Result};
use crate::evaluate;
use crate::records::Condition;
use crate::state::{Compiled, Context};
use crate::status::{Action, Status};
use crate::views::{OutputView, ResourceView};

/// Describes the resources of one stack.
pub(crate) struct Describer<'a> {
    context: &'a Context,
    /// None if the template no longer compiles, or the stack is meant to be empty.
    compiled: Option<&'a Compiled>,
}

impl<'a> Describer<'a> {
    pub fn new(context: &'a Context, compiled: Option<&'a Compiled>) -> Self {
        Self { context, compiled }
    }

    /// The records have the template's edges, and those that plugins added.
    fn required_by(&self, name: &str) -> Vec<String> {
        let stack = &self.context.stack;
        let written = self.compiled.iter().flat_map(|compiled| compiled.dependants_of(name));
        let mut names = BTreeSet::from_iter(written.map(|resource| resource.name.clone()));
        names.extend(stack.current(name).iter().flat_map(|it| stack.requirers_of(&it.id)));
        names.into_iter().collect()
    }

    /// The names of the resources: the template's, then those that are still to be deleted.
    pub fn names(&self) -> Vec<String> {
        let blueprint = self.compiled.map(|compiled| &compiled.blueprint);
        let mut names: Vec<String> =
            blueprint.iter().flat_map(|it| it.resources()).map(|it| it.name.clone()).collect();
        let mut seen = BTreeSet::new();
        for incarnation in self.context.stack.incarnations() {
            let is_listed = blueprint.is_some_and(|it| it.position(&incarnation.name).is_some());
            if !is_listed
                && !incarnation.record().life.is_saved()
                && seen.insert(incarnation.name.clone())
            {
                names.push(incarnation.name.clone());
            }
        }
        names
    }

    pub async fn resource(&self, name: &str) -> Result<ResourceView> {
        let stack = self.context.stack.record();
        let written = self.compiled.and_then(|compiled| compiled.resource(name));
        let mut named = self.context.stack.named(name);
        named.retain(|incarnation| !incarnation.record().life.is_saved());
        let shown = self.context.stack.current(name).or_else(|| named.last().cloned());
        let shown = shown.map(|incarnation| incarnation.record());
        let type_name =
            shown.as_ref().map(|it| &it.spec.type_name).or(written.map(|it| &it.type_name));
        let mut view = ResourceView {
            stack_id: stack.id.clone(),
            stack_name: stack.name.clone(),
            path: stack.path(),
            name: name.to_owned(),
            type_name: type_name.ok_or_else(|| Entity::Resource.missing(name))?.clone(),
            description: written.and_then(|it| it.description.clone()),
            status: if stack.is_emptied() { Action::Delete.complete() } else { Status::INIT },
            reason: String::new(),
            physical_id: None,
            created_at: stack.created_at,
            updated_at: None,
            required_by: self.required_by(name),
            child: None,
            properties: Default::default(),
            doubts: named
                .iter()
                .flat_map(|incarnation| incarnation.record().outstanding_doubts())
                .collect(),
            drift: Vec::new(),
            is_unfit: false,
        };
        let Some(record) = shown else { return Ok(view) };
        (view.status, view.reason) = (record.life.status(), record.life.reason());
        (view.created_at, view.updated_at) = (record.created_at, record.life.updated_at());
        view.physical_id = record.shown_physical_id();
        view.properties =
            self.context.secrets(&record).mask(&record.properties, &record.spec.sensitive);
        view.drift.clone_from(&record.history.drift);
        view.is_unfit = record.life.condition() == Condition::Suspect;
        view.child = record.kept.child.clone().map(|id| (id, record.physical_name(&stack)));
        Ok(view)
    }
}

/// The attribute that holds all that the cloud says of a resource.
const SHOW: &str = "show";

/// A resource's attributes, and the `extra` ones. As in Heat, a type that has `show` gives
/// what that holds in place of its own, which may each cost a call to the cloud.
pub(crate) async fn attributes(
    context: &Context,
    resource: &ResourceView,
    extra: &[&str],
) -> Result<Object> {
    let fetch = async |name: &str| {
        Ok::<_, Error>(match evaluate::attribute(context, &resource.name, &[name.into()]).await? {
            Lookup::Known { value, .. } => value,
            Lookup::Unknown | Lookup::Failed(_) => Value::Null,
        })
    };
    let (mut attributes, own) = match (fetch(SHOW).await?, context.stack.current(&resource.name)) {
        (Value::Object(shown), _) => (shown, Vec::new()),
        (_, Some(incarnation)) => {
            let names = evaluate::attribute_names(context, &incarnation.record()).await;
            (Object::new(), names.unwrap_or_default())
        }
        (_, None) => {
            let plugin = context.catalog().get(&resource.type_name);
            let names = plugin.iter().flat_map(|plugin| plugin.manifest.attributes.keys());
            (Object::new(), names.filter(|name| *name != SHOW).cloned().collect())
        }
    };
    let mut charge = context.services.account.no_charge();
    for name in own.into_iter().chain(extra.iter().map(ToString::to_string).collect::<Vec<_>>()) {
        if !attributes.contains_key(&name) {
            let value = fetch(&name).await?;
            context.services.grow(&mut charge, weight(&value))?;
            attributes.insert(name, value);
        }
    }
    Ok(attributes)
}

/// The attributes that a resource's type declares, without the values of the secret ones.
pub(crate) async fn discreet_attributes(context: &Context, name: &str) -> Result<Vec<OutputView>> {
    let record = context.stack.current(name).map(|incarnation| incarnation.record());
    let Some(record) = record.filter(|record| record.has_something_to_show()) else {
        return Ok(Vec::new());
    };
    let (plugin, mut charge) = (context.type_of(&record), context.services.account.no_charge());
    let mut views = Vec::new();
    for attribute in evaluate::attribute_names(context, &record).await.unwrap_or_default() {
        let declared = plugin.as_ref().and_then(|it| it.manifest.attributes.get(&attribute));
        let mut view = OutputView::named(attribute, declared.map(|it| it.description.clone()));
        // Reading one may have an effect, as when it opens a console.
        view.is_secret = declared.is_some_and(|it| it.sensitive);
        if !view.is_secret {
            view.fill(evaluate::attribute(context, name, &[view.name.as_str().into()]).await?);
            context.services.grow(&mut charge, weight(&view.value))?;
        }
        views.push(view.discreet());
    }
    Ok(views)
}

/// A definition's outputs, without values.
pub(crate) fn outputs(compiled: &Compiled) -> Vec<OutputView> {
    let view = |it: &OutputDef| OutputView::named(it.name.clone(), it.description.clone());
    compiled.blueprint.outputs().iter().map(view).collect()
}
