//! Finds stacks, and reads what they hold. Any host can, with or without the lease.

use std::collections::BTreeMap;
use std::sync::Arc;

use cresset_cloud::Session;
use cresset_contract::Object;
use cresset_store::Scan;
use cresset_template::{Environment, Library, Lookup, map_weight, weight};
use futures::future::try_join_all;
use serde_json::Value;

use super::{Engine, authority, masking};
use crate::budget::{Charge, give_way};
use crate::caller::{Caller, Tenant};
use crate::describe::{self, Describer};
use crate::error::{Entity, Error, Result};
use crate::history::archive::template_of;
use crate::records::{Definition, ResourceRecord, Snapshot, StackRecord, keys};
use crate::requests::Submission;
use crate::secrets::{Secrets, mask_at};
use crate::state::{Compiled, Context, Services, Tree};
use crate::status::Action;
use crate::task::FETCHED_AT_ONCE;
use crate::views::{OutputView, Resolve, ResourceView};
use crate::{evaluate, snapshot, software};

/// What is read is copied into an answer, and then written out as text.
const COPIES_IN_AN_ANSWER: usize = 3;

impl Engine {
    /// The caller's live stack with this name, or their stack with this id, which may
    /// be deleted. Another tenant's stack is not found.
    pub async fn find_stack(&self, caller: &Caller, name_or_id: &str) -> Result<StackRecord> {
        let tenant = caller.tenant();
        if let Some(stack) = self.visible(caller, [name_or_id]).await?.pop() {
            return Ok(stack);
        }
        if let Some(stack) = self.stack_named(&tenant, name_or_id).await? {
            return Ok(stack);
        }
        if caller.local {
            let named: Vec<(String, String)> =
                self.host.store.scan(Scan::prefix(keys::names(name_or_id)).limit(1)).await?;
            let by_name = match named.first() {
                Some((_, id)) => self.stack_by_id(id).await?,
                None => None,
            };
            if let Some(stack) = self.stack_by_id(name_or_id).await?.or(by_name) {
                return Err(elsewhere(&stack, &tenant));
            }
        }
        Err(Entity::Stack.missing(name_or_id))
    }

    pub(super) async fn stack_by_id(&self, id: &str) -> Result<Option<StackRecord>> {
        if uuid::Uuid::try_parse(id).is_err() {
            return Ok(None);
        }
        Ok(self.host.store.get(&keys::stack(&id.into())).await?)
    }

    pub(super) async fn stack_named(
        &self,
        tenant: &Tenant,
        name: &str,
    ) -> Result<Option<StackRecord>> {
        match self.host.store.get::<String>(&keys::name(name, tenant)).await? {
            Some(id) => self.stack_by_id(&id).await,
            None => Ok(None),
        }
    }

    pub(super) async fn root_of(&self, stack: &StackRecord) -> Result<StackRecord> {
        if stack.parent().is_none() {
            return Ok(stack.clone());
        }
        self.stack_by_id(&stack.root_id).await?.ok_or_else(|| Entity::Stack.missing(&stack.root_id))
    }

    /// A context for reading a stack: the live one if this host has it.
    pub(super) async fn open(
        &self,
        stack: &StackRecord,
        session: Option<Session>,
    ) -> Result<Context> {
        let services = Services::new(&self.host, &stack.tenant, session);
        Context::open(self.tree_of(stack).await?, &stack.id, services).await
    }

    /// The same for a survey, which may note things in the records that it is given.
    pub(super) async fn open_for_survey(
        &self,
        stack: &StackRecord,
        session: Session,
    ) -> Result<Context> {
        let services = Services::new(&self.host, &stack.tenant, Some(session));
        let private = || Arc::new(Tree::for_reading(&self.host, &stack.root_id));
        Context::open(self.live_tree(stack).unwrap_or_else(private), &stack.id, services).await
    }

    /// A context for reading, without the stack's resources if they would have to be read from the store.
    pub(super) async fn outline(&self, stack: &StackRecord) -> Result<Context> {
        let tree = self.tree_of(stack).await?;
        let outline = tree.outline(&stack.id).await?;
        let outline = outline.ok_or_else(|| Entity::Stack.missing(&stack.id))?;
        Ok(Context::new(tree, outline, Services::new(&self.host, &stack.tenant, None)))
    }

    fn live_tree(&self, stack: &StackRecord) -> Option<Arc<Tree>> {
        self.host.leases.trees.get(&stack.root_id).filter(|tree| tree.check().is_ok())
    }

    async fn tree_of(&self, stack: &StackRecord) -> Result<Arc<Tree>> {
        match self.live_tree(stack) {
            Some(live) => Ok(live),
            None => Ok(Arc::new(Tree::for_showing(&self.host, &stack.root_id).await?)),
        }
    }

    /// A context for reading, with a way to the cloud if the caller has one.
    async fn open_as(&self, caller: &Caller, stack: &StackRecord) -> Result<Context> {
        self.open(stack, self.session_for(caller, stack).await.ok()).await
    }

    /// The session with which a caller's request reaches a stack's cloud objects.
    pub(super) async fn session_for(
        &self,
        caller: &Caller,
        stack: &StackRecord,
    ) -> Result<Session> {
        let tenant = caller.tenant();
        if tenant == stack.tenant {
            return Ok(caller.session.clone());
        }
        // The stack's credentials are bound by no access rules, so they would be a way round them.
        let is_unbound = caller.session.identity().access_rules.is_none();
        let delegated = match caller.admin && is_unbound && tenant.cloud == stack.tenant.cloud {
            true => authority::of_stack(&self.host, &self.root_of(stack).await?).await.ok(),
            false => None,
        };
        delegated.ok_or_else(|| elsewhere(stack, &tenant))
    }

    /// What a stack was last given, secrets and all.
    pub async fn submission(&self, stack: &StackRecord) -> Result<Submission> {
        let (definition, library) = self.sources(stack).await?;
        let files = library.files().clone();
        let (template_name, template) = template_of(&definition, &files);
        Ok(Submission { template_name, template, environment: definition.environment, files })
    }

    /// The same, for a caller's partial update. A reader could have any file quoted, so theirs are masked.
    pub async fn submission_for(&self, caller: &Caller, stack: &StackRecord) -> Result<Submission> {
        let mut submission = self.submission(stack).await?;
        if caller.is_kept_from_secrets() {
            submission.files = self.files(stack).await?;
        }
        Ok(submission)
    }

    /// A stack's template. In one that a plugin wrote, the parent's secrets are masked.
    pub async fn template(&self, stack: &StackRecord) -> Result<Value> {
        let (definition, library) = self.sources(stack).await?;
        self.compute(stack, move || {
            let mut template = definition.parse(&library)?.to_value();
            let members = template.get_mut("resources").and_then(Value::as_object_mut);
            for member in members.into_iter().flat_map(Object::values_mut) {
                if let Some(Value::Object(properties)) = member.get_mut("properties") {
                    mask_at(properties, &definition.sensitive_properties);
                }
            }
            Secrets::from_iter(&definition.secrets).scrub_value(&mut template);
            Ok(template)
        })
        .await?
    }

    /// A stack's environment, with the values of hidden parameters masked. That
    /// includes defaults that are meant for a nested template's hidden parameter.
    pub async fn environment(&self, stack: &StackRecord) -> Result<Environment> {
        let (definition, library) = self.sources(stack).await?;
        // A nested stack has the defaults that were given for those above it.
        let mut above = Vec::new();
        for parent in &stack.parents {
            if let Some(parent) = self.stack_by_id(&parent.stack_id).await? {
                above.push(self.sources(&parent).await?);
            }
        }
        self.compute(stack, move || {
            let mut hidden = masking::hidden_parameters(&definition, &library);
            hidden
                .extend(above.iter().flat_map(|(it, files)| masking::hidden_parameters(it, files)));
            masking::environment(definition.environment, &hidden, &definition.secrets)
        })
        .await
    }

    /// A stack's files. Clients send their environments among them, so in those too the
    /// values of hidden parameters are masked.
    pub async fn files(&self, stack: &StackRecord) -> Result<BTreeMap<String, String>> {
        let (definition, library) = self.sources(&self.root_of(stack).await?).await?;
        self.compute(stack, move || {
            masking::files(&library, &masking::hidden_parameters(&definition, &library))
        })
        .await
    }

    pub(super) async fn compute<T: Send + 'static>(
        &self,
        stack: &StackRecord,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        Services::new(&self.host, &stack.tenant, None).compute(work).await
    }

    async fn sources(&self, stack: &StackRecord) -> Result<(Definition, Arc<Library>)> {
        self.outline(stack).await?.sources().await
    }

    /// A stack's parameters as Heat shows them, and its outputs.
    pub async fn parameters_and_outputs(
        &self,
        caller: &Caller,
        stack: &StackRecord,
        resolve: Resolve<'_>,
    ) -> Result<(Object, Vec<OutputView>)> {
        let outline = self.outline(stack).await?;
        let Some(compiled) = readable(&outline).await? else { return Ok(Default::default()) };
        let mut outputs = describe::outputs(&compiled);
        if stack.is_emptied() && stack.status.action == Action::Rollback {
            outputs.clear();
        }
        if let Resolve::Only(name) = resolve {
            outputs.retain(|output| output.name == name);
        }
        if outputs.is_empty() || matches!(resolve, Resolve::Nothing) {
            return Ok((compiled.blueprint.shown_parameters(), outputs));
        }
        let session = self.session_for(caller, stack).await.ok();
        let services = Services::new(&self.host, &stack.tenant, session);
        let context = Context::open(outline.tree.clone(), &stack.id, services).await?;
        let blueprint = outline.stack.compiled.lock().clone();
        if let unset @ None = &mut *context.stack.compiled.lock() {
            *unset = blueprint;
        }
        let mut charge = context.services.account.no_charge();
        for output in &mut outputs {
            let found = evaluate::output(&context, &compiled, &output.name).await;
            context.services.check_budget()?;
            output.fill(found?.unwrap_or(Lookup::Unknown));
            charge.grow(COPIES_IN_AN_ANSWER * weight(&output.value))?;
        }
        Ok((compiled.blueprint.shown_parameters(), outputs))
    }

    /// A stack's outputs, from its resources as they are now.
    pub async fn outputs(
        &self,
        caller: &Caller,
        stack: &StackRecord,
        resolve: Resolve<'_>,
    ) -> Result<Vec<OutputView>> {
        Ok(self.parameters_and_outputs(caller, stack, resolve).await?.1)
    }

    /// A stack's resources, each followed by those of its child, down to a depth.
    pub async fn resources(
        &self,
        stack: &StackRecord,
        nested_depth: usize,
    ) -> Result<Vec<ResourceView>> {
        let (context, mut views) = (self.open(stack, None).await?, Vec::new());
        let mut charge = context.services.account.no_charge();
        list_resources(&context, nested_depth, (&mut views, &mut charge)).await?;
        Ok(views)
    }

    /// One resource.
    pub async fn resource(&self, stack: &StackRecord, name: &str) -> Result<ResourceView> {
        let context = self.open(stack, None).await?;
        let compiled = listed(&context).await?;
        Describer::new(&context, compiled.as_deref()).resource(name).await
    }

    /// The attributes of some of the resources of a stack and its nested stacks, with the
    /// `extra` ones. One that cannot be had is null.
    pub async fn attributes(
        &self,
        caller: &Caller,
        stack: &StackRecord,
        resources: &[ResourceView],
        extra: &[&str],
    ) -> Result<Vec<Object>> {
        let top = &self.open_as(caller, stack).await?;
        let (mut all, mut charge) = (Vec::new(), top.services.account.no_charge());
        for some in resources.chunks(FETCHED_AT_ONCE) {
            let fetches = some.iter().map(async |resource| {
                let holder =
                    Context::open(top.tree.clone(), &resource.stack_id, top.services.clone())
                        .await?;
                describe::attributes(&holder, resource, extra).await
            });
            let found = try_join_all(Vec::from_iter(fetches)).await?;
            top.services.check_budget()?;
            charge.grow(COPIES_IN_AN_ANSWER * found.iter().map(map_weight).sum::<usize>())?;
            all.extend(found);
            give_way().await;
        }
        Ok(all)
    }

    /// The attributes that a resource's type declares, without the values of the secret ones.
    pub async fn discreet_attributes(
        &self,
        caller: &Caller,
        stack: &StackRecord,
        name: &str,
    ) -> Result<Vec<OutputView>> {
        describe::discreet_attributes(&self.open_as(caller, stack).await?, name).await
    }

    /// A resource's metadata, as its guest sees it.
    pub async fn metadata(&self, stack: &StackRecord, name: &str) -> Result<Object> {
        match self.open(stack, None).await?.stack.current(name) {
            Some(incarnation) => {
                software::metadata(&self.host, &stack.tenant, &incarnation.record()).await
            }
            None => self.resource(stack, name).await.map(|_| Object::new()),
        }
    }

    /// A stack's snapshots, oldest first.
    pub async fn snapshots(&self, stack: &StackRecord) -> Result<Vec<Snapshot>> {
        snapshot::all(&self.outline(stack).await?).await
    }
}

/// A stack's blueprint, or none if it no longer compiles, as when a plugin has been
/// revoked. Such a stack can still be read and deleted.
async fn readable(context: &Context) -> Result<Option<Arc<Compiled>>> {
    match context.compiled().await {
        Err(Error::Invalid(_)) => Ok(None),
        Err(Error::OverLimit(_)) if context.services.has_run_out_of_steps() => Ok(None),
        compiled => compiled.map(Some),
    }
}

/// The definition whose resources are listed beside those that exist. As in Heat, a delete shows
/// what it has deleted for as long as it runs.
async fn listed(context: &Context) -> Result<Option<Arc<Compiled>>> {
    let stack = context.stack.record();
    let is_listed = !stack.is_emptied() || stack.status == Action::Delete.in_progress();
    Ok(readable(context).await?.filter(|_| is_listed))
}

async fn list_resources(
    context: &Context,
    depth: usize,
    (views, charge): (&mut Vec<ResourceView>, &mut Charge),
) -> Result<()> {
    let compiled = listed(context).await?;
    let describer = Describer::new(context, compiled.as_deref());
    for name in describer.names() {
        give_way().await;
        // One that was deleted just now is no longer there to describe.
        if let Ok(view) = describer.resource(&name).await {
            charge.grow(ResourceRecord::LEAST_WEIGHT + map_weight(&view.properties))?;
            views.push(view);
        }
        if let Some(incarnation) = context.stack.current(&name).filter(|_| depth > 0)
            && let Some(child) = context.child(&incarnation.record()).await?
        {
            Box::pin(list_resources(&child, depth - 1, (views, charge))).await?;
        }
    }
    Ok(())
}

fn elsewhere(stack: &StackRecord, tenant: &Tenant) -> Error {
    Error::Elsewhere(format!(
        "stack {} belongs to {}, but these credentials are for {tenant}",
        stack.name, stack.tenant
    ))
}
