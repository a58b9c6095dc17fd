//! Writes a first template for objects that were made elsewhere.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use cresset_contract::{Object, Property, Rule};
use cresset_sandbox::ResourceType;
use cresset_template::{Diagnostic, ROOT_NAME, apply_defaults};
use serde_json::{Value, json};

use super::Engine;
use super::checks::unbegun;
use super::drafts::{Draft, link, name_for};
use crate::assess::import::importer;
use crate::assess::likeness::{is_blank, read, shown};
use crate::caller::Caller;
use crate::error::{Error, Result, Stop, Work};
use crate::prepare::placeholders;
use crate::records::{Driver, ResourceRecord};
use crate::requests::{Chosen, NewStack, Settings, Submission};
use crate::state::{Context, Partial};
use crate::survey;
use crate::task::{describe, rehearse_import};
use crate::views::{Generated, Planned};

const MOST_OBJECTS: usize = 200;

/// What a plugin reports can depend on the properties that it is given, so it is asked again.
const MOST_ROUNDS: usize = 4;

const VERSION: &str = "2021-04-16";

/// One object, while its properties are being worked out.
struct Study<'a> {
    context: &'a Context,
    plugin: Arc<ResourceType>,
    chosen: &'a Chosen,
    all: &'a [Chosen],
}

impl Engine {
    /// A template for some of a project's objects, in which each refers to the others. It changes
    /// nothing. The warnings say where an import of the objects would differ from them.
    pub async fn generate(&self, caller: &Caller, all: &[Chosen]) -> Result<Generated> {
        if !(1..=MOST_OBJECTS).contains(&all.len()) {
            return Err(Error::OverLimit(format!(
                "a template is made of 1 to {MOST_OBJECTS} objects"
            )));
        }
        let record = unbegun(caller, "generated".to_owned(), Settings::default());
        let context = self.unstored(record, Some(caller.session.clone()));
        let (mut drafts, mut names) = (Vec::new(), HashSet::new());
        for name in all.iter().filter_map(|chosen| chosen.resource.as_ref()) {
            if !names.insert(name.clone()) {
                return Err(Error::BadRequest(format!("Two resources are named {name:?}.")));
            }
        }
        for chosen in all {
            let drafted = Box::pin(self.draft(&context, chosen, all, &mut names)).await;
            context.services.check_budget()?;
            drafts.push(drafted.map_err(|stop| match stop {
                Stop::Failed(cause) => {
                    Error::BadRequest(format!("Cannot read {}: {cause}", chosen.id))
                }
                stop => stop.into(),
            })?);
        }
        let imports = BTreeMap::from_iter(drafts.iter().map(|it| (it.name.clone(), it.id.clone())));
        let template = json!({"heat_template_version": VERSION, "resources": link(drafts)});
        let new = NewStack {
            name: "generated".to_owned(),
            submission: submission(&template),
            imports: imports.clone(),
            ..NewStack::default()
        };
        let record = unbegun(caller, new.name.clone(), Settings::default());
        let warnings = match async { self.check_new(caller, record, new).await?.plan().await }.await
        {
            Ok(plan) => plan.iter().filter_map(warning).collect(),
            Err(Error::Invalid(found)) => {
                found.into_iter().filter(Diagnostic::is_error).map(|it| it.message).collect()
            }
            Err(error) => return Err(error),
        };
        Ok(Generated { template, imports, warnings })
    }

    async fn draft(
        &self,
        context: &Context,
        chosen: &Chosen,
        all: &[Chosen],
        names: &mut HashSet<String>,
    ) -> Work<Draft> {
        let plugin = context.type_named(&chosen.type_name)?;
        importer(Some(&plugin), &chosen.type_name)?;
        let study = Study { context, plugin, chosen, all };
        let (mut record, mut properties) = study.first_look().await?;
        let (object, schema) =
            (shown(context, &record, &study.plugin).await?, &study.plugin.manifest);
        let project = Value::from(&*context.stack.record().tenant.project_id);
        let mut optional = Vec::new();
        for (name, property) in &schema.properties {
            match read(&object, name, property) {
                Some(value) if property.required => drop(properties.insert(name.clone(), value)),
                Some(value) if value != project => optional.push((name.clone(), value)),
                _ => {}
            }
        }
        let ids = Vec::from_iter(all.iter().map(|it| it.id.clone()));
        let mut reported = HashSet::new();
        for round in 0..MOST_ROUNDS {
            let before = properties.clone();
            if round == 1 {
                optional.retain(|(name, _)| !reported.contains(name));
                self.add_valid(&study, &mut properties, std::mem::take(&mut optional)).await?;
            }
            record = study.rehearse(&properties).await?;
            for (name, live) in describe(context, &record, &study.plugin, &ids).await? {
                reported.insert(name.clone());
                properties.insert(name, live);
            }
            properties.retain(|_, value| !is_blank(value));
            if round > 0 && properties == before {
                break;
            }
        }
        let is_needed = |name: &String, value: &Value| {
            schema.properties.get(name).is_some_and(|it| it.default.as_ref() != Some(value))
        };
        let in_order =
            schema.properties.keys().filter_map(|name| properties.shift_remove_entry(name));
        let properties = Object::from_iter(in_order.filter(|(name, value)| is_needed(name, value)));
        let label = object["name"].as_str().unwrap_or_default();
        let required = schema.properties.iter().filter(|(_, it)| it.required);
        Ok(Draft {
            name: chosen.resource.clone().unwrap_or_else(|| name_for(label, &schema.name, names)),
            type_name: chosen.type_name.clone(),
            id: chosen.id.clone(),
            reference: Some(record.reference().to_owned())
                .filter(|_| !record.ledger.objects.is_empty() || schema.named_by.is_some()),
            required: required.map(|(name, _)| name.clone()).collect(),
            properties,
        })
    }

    /// Adds those of some properties that a template may give beside the others.
    async fn add_valid(
        &self,
        study: &Study<'_>,
        properties: &mut Object,
        optional: Vec<(String, Value)>,
    ) -> Work {
        let with = |base: &Object, more: &[(String, Value)]| {
            Object::from_iter(base.clone().into_iter().chain(more.iter().cloned()))
        };
        if self.errors_in(study, with(properties, &optional)).await? == 0 {
            properties.extend(optional);
            return Ok(());
        }
        let mut errors = self.errors_in(study, properties.clone()).await?;
        for one in optional.chunks(1) {
            let now = self.errors_in(study, with(properties, one)).await?;
            if now <= errors {
                (*properties, errors) = (with(properties, one), now);
            }
        }
        Ok(())
    }

    async fn errors_in(&self, study: &Study<'_>, properties: Object) -> Work<usize> {
        let resource = json!({"type": study.chosen.type_name, "properties": properties});
        let template = json!({"heat_template_version": VERSION, "resources": {"it": resource}});
        let partial = Partial { lenient: true, ..Partial::default() };
        let compiled = self.compile(study.context, submission(&template), partial, |_| {}).await?;
        let found = survey::validate(study.context, &compiled).await?.diagnostics;
        Ok(found.iter().filter(|it| it.is_error()).count())
    }
}

impl Study<'_> {
    async fn rehearse(&self, properties: &Object) -> Work<ResourceRecord> {
        let (schema, id) = (&self.plugin.manifest, &self.chosen.id);
        let mut record = ResourceRecord::new("it", &schema.name, Driver::of(Some(&self.plugin)));
        record.properties = placeholders(schema);
        record.properties.extend(properties.clone());
        apply_defaults(&schema.properties, &mut record.properties);
        record.kept.physical_id = Some(id.clone());
        Box::pin(rehearse_import(self.context, &record, &self.plugin, id)).await
    }

    /// Reads the object with as few properties as will do. One that goes by its name needs that. One
    /// that lies within another, as a pool's member does, needs the property that names that, which
    /// must be among the chosen.
    async fn first_look(&self) -> Work<(ResourceRecord, Object)> {
        let (schema, own) = (&self.plugin.manifest, &self.chosen.id);
        let only =
            |name: &String, id: &String| Object::from_iter([(name.clone(), id.clone().into())]);
        let mut tries = Vec::from_iter(schema.named_by.iter().map(|name| only(name, own)));
        tries.push(Object::new());
        for (name, property) in schema.properties.iter().filter(|(_, it)| it.required) {
            let others = self.all.iter().filter(|other| self.can_name(property, other));
            let ids = own.split('/').take(1).chain(others.map(|other| &*other.id));
            tries.extend(ids.map(|id| only(name, &id.to_owned())));
        }
        let mut first = None;
        for properties in tries {
            match self.rehearse(&properties).await {
                Ok(record) => return Ok((record, properties)),
                Err(Stop::Failed(cause)) => first.get_or_insert(cause),
                Err(stop) => return Err(stop),
            };
        }
        Err(first.map_or_else(|| Stop::failed("it cannot be read"), Stop::Failed))
    }

    fn can_name(&self, property: &Property, other: &Chosen) -> bool {
        let Ok(plugin) = self.context.type_named(&other.type_name) else { return false };
        let kinds = plugin.manifest.capabilities.objects.values();
        let mut provided = kinds.filter_map(|kind| kind.constraint.as_ref());
        provided.any(|it| {
            let rule = Rule::CustomConstraint(it.name.clone());
            property.constraints.iter().any(|constraint| constraint.rule == rule)
        })
    }
}

fn submission(template: &Value) -> Submission {
    let (template_name, template) = (ROOT_NAME.to_owned(), template.to_string());
    Submission { template_name, template, ..Submission::default() }
}

/// What an import would do to a resource beyond taking it over.
fn warning(planned: &Planned) -> Option<String> {
    let names = Vec::from_iter(planned.differences.iter().map(|it| &*it.property)).join(", ");
    let cause = planned.reason.clone().unwrap_or_else(|| format!("an import would change {names}"));
    (!planned.is_unchanged()).then(|| format!("{}: {cause}", planned.path()))
}
