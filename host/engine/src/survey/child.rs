//! The child stack that a resource would have, worked out ahead of time.

use std::sync::Arc;

use cresset_contract::{Invocation, Object};
use cresset_sandbox::ResourceType;
use cresset_template::{Diagnostic, ResourceDef};
use serde_json::Value;

use crate::assess::at_baseline;
use crate::error::{Error, Stop, Work};
use crate::nesting::{check_types, child_definition};
use crate::prepare::{Prepared, sample};
use crate::records::{Definition, Driver, ResourceRecord};
use crate::state::{ChildSpec, Compiled, Context, Partial, Stack, Written, compile};
use crate::task::query;
use crate::text::{split_pointer, strings};

/// A child stack, stored or not, and the definition that it would get.
pub(super) struct Child {
    pub context: Context,
    pub compiled: Arc<Compiled>,
    /// What its plugin says of how it would be applied.
    pub written: Option<Written>,
}

/// None if the child cannot be told.
type Told = Work<Result<Option<Child>, Vec<Diagnostic>>>;

/// The child stack that a resource would have.
pub(super) async fn child_of(
    context: &Context,
    compiled: &Compiled,
    resource: &ResourceDef,
    prepared: &Prepared,
    existing: Option<&ResourceRecord>,
) -> Told {
    let Prepared { plugin, wanted, .. } = prepared;
    if !prepared.may_have_child() || resource.external {
        return Ok(Ok(None));
    }
    let existing = existing.filter(|record| record.driver.is_like(&wanted.driver));
    if compiled.definition.guarded.is_some() && could_pry(prepared, existing) {
        return Ok(Ok(None));
    }
    let mut record =
        existing.map_or_else(|| wanted.incarnate(), |it| at_baseline(it, context.tree.epoch()));
    record.spec.renew(&wanted.spec);
    let holder =
        Holder { context, compiled, resource, record: &record, properties: &wanted.draft.values };
    let told = async {
        let Some(plugin) = plugin else {
            return holder.child(ChildSpec::Template, wanted.draft.unknown.clone()).await;
        };
        let invocation = Invocation::Expand { properties: wanted.draft.clone() };
        let mut child = query(context, &record, plugin, invocation).await?.result?;
        if let Some(example) = child.get_mut("example").filter(|_| context.foresight.is_none()) {
            child = example.take();
        }
        holder.written_child(plugin, child).await
    };
    match Box::pin(told).await {
        Err(Stop::Failed(failure)) => {
            let error = Diagnostic::error(context.secrets(&record).message(&failure.message));
            Ok(Err(vec![compiled.blueprint.at(resource, None, error)]))
        }
        other => other,
    }
}

/// Whether a plugin's child could tell of a part of a secret. A group replaces the text of its
/// `index_var` in its members' values, so a new such text is a search of them. And a secret that is
/// not handed down to the members may give their number or their names.
fn could_pry(Prepared { plugin, wanted, .. }: &Prepared, old: Option<&ResourceRecord>) -> bool {
    let Some(plugin) = plugin.as_ref().filter(|_| !wanted.spec.sensitive.is_empty()) else {
        return false;
    };
    wanted.draft.values.iter().any(|(name, value)| {
        let default = plugin.manifest.properties.get(name).and_then(|it| it.default.as_ref());
        let is_search = value.is_string() && default.is_some_and(|default| default != value);
        let mut secrets = wanted.spec.sensitive.iter().map(|pointer| split_pointer(pointer));
        let is_own = secrets.any(|(top, rest)| top == *name && !rest.starts_with("/properties"));
        (is_search || is_own) && old.and_then(|old| old.properties.get(name)) != Some(value)
    })
}

/// A child that a resource of a new stack could have, when its own cannot be told.
pub(super) async fn sampled(
    context: &Context,
    compiled: &Compiled,
    resource: &ResourceDef,
    prepared: &Prepared,
) -> Told {
    match context.stack.record().definition.is_empty().then(|| sample(prepared)).flatten() {
        Some(sample) => child_of(context, compiled, resource, &sample, None).await,
        None => Ok(Ok(None)),
    }
}

/// A nested template by itself, for a resource whose properties are wrong.
pub(super) async fn unbound(
    context: &Context,
    compiled: &Compiled,
    resource: &ResourceDef,
) -> Option<Child> {
    let record = &ResourceRecord::new(&resource.name, &resource.type_name, Driver::Template);
    let holder = Holder { context, compiled, resource, record, properties: &Object::new() };
    let definition = holder.definition(&ChildSpec::Template).ok()?;
    let partial = Partial { missing: true, lenient: true, ..Partial::default() };
    holder.open(definition, partial).await.ok()?.ok()
}

/// A resource that is to hold a child stack, with the properties that it is to have.
pub(super) struct Holder<'a> {
    pub context: &'a Context,
    pub compiled: &'a Compiled,
    pub resource: &'a ResourceDef,
    pub record: &'a ResourceRecord,
    pub properties: &'a Object,
}

impl Holder<'_> {
    /// The child that a plugin has written, in the form that `expand` gives.
    pub async fn written_child(&self, plugin: &ResourceType, mut child: Value) -> Told {
        let unknown: Vec<String> = strings(child.get("unknown")).map(str::to_owned).collect();
        match lift_unknown(&mut child, &unknown).filter(|_| !child.is_null()) {
            Some(unknown) => {
                self.child(ChildSpec::Written(plugin, Written::read(&child)?), unknown).await
            }
            None => Ok(Ok(None)),
        }
    }

    async fn child(&self, spec: ChildSpec<'_>, unknown: Vec<String>) -> Told {
        let partial = Partial { unknown, ..Partial::default() };
        let child = match self.open(self.definition(&spec)?, partial).await? {
            Ok(child) => child,
            Err(errors) => {
                let sentence = spec.written().and_then(|written| written.quoted_in.as_deref());
                return Ok(Err(errors.into_iter().map(|it| it.quoted_in(sentence)).collect()));
            }
        };
        check_types(&spec, &child.compiled)?;
        Ok(Ok(Some(Child { written: spec.written().cloned(), ..child })))
    }

    fn definition(&self, spec: &ChildSpec<'_>) -> Work<Definition> {
        child_definition(self.compiled, self.resource, self.record, self.properties, spec)
    }

    async fn open(
        &self,
        definition: Definition,
        partial: Partial,
    ) -> Work<Result<Child, Vec<Diagnostic>>> {
        let Self { context, record, .. } = *self;
        let unstored = || Arc::new(Stack::new(context.stack.record().nested(record)));
        let child = context.child(record).await?.unwrap_or_else(|| context.with(unstored()));
        let (stack, library) = (child.stack.record(), self.compiled.library.clone());
        context.host().options.check_depth(stack.parents.len())?;
        match compile(definition, library, &stack, &context.services, partial).await {
            Ok(compiled) => {
                compiled.charge_to(&context.services)?;
                Ok(Ok(Child { context: child.surveying(&compiled), compiled, written: None }))
            }
            Err(Error::Invalid(errors)) => Ok(Err(errors)),
            Err(error) => Err(error.into()),
        }
    }
}

/// The parameter that stands for each unknown value in a written template.
const UNKNOWN_PARAMETER: &str = "value known later";

/// Has each unknown value in a child's template come from an unknown parameter, which
/// is how the evaluator takes one. Gives the pointers to unknown parameters, or none
/// if too little is known to tell what the child holds.
fn lift_unknown(child: &mut Value, unknown: &[String]) -> Option<Vec<String>> {
    let parameters = unknown.iter().filter_map(|pointer| pointer.strip_prefix("/parameters"));
    let mut parameters: Vec<String> = parameters.map(str::to_owned).collect();
    let in_template: Vec<_> =
        unknown.iter().filter_map(|it| it.strip_prefix("/template")).collect();
    if in_template.is_empty() {
        return Some(parameters);
    }
    let template = child.get_mut("template")?;
    if let Value::String(text) = template {
        *template = serde_json::from_str(text).ok()?;
    }
    template.get("heat_template_version")?;
    for pointer in in_template {
        // Only below /resources/NAME/SECTION can a function stand.
        let section = pointer.split('/').nth(3)?;
        if !matches!(section, "properties" | "metadata") || pointer.split('/').count() <= 4 {
            return None;
        }
        let (holder, key) = pointer.split_at(pointer.rfind('/')?);
        let place = match template.pointer_mut(holder)? {
            Value::Object(map) => map.entry(split_pointer(key).0).or_insert(Value::Null),
            list => list.pointer_mut(key)?,
        };
        *place = serde_json::json!({"get_param": UNKNOWN_PARAMETER});
    }
    let declared =
        template.as_object_mut()?.entry("parameters").or_insert_with(|| serde_json::json!({}));
    declared
        .as_object_mut()?
        .insert(UNKNOWN_PARAMETER.to_owned(), serde_json::json!({"type": "json"}));
    parameters.push(format!("/{UNKNOWN_PARAMETER}"));
    Some(parameters)
}
