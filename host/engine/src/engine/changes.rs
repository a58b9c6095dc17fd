//! The requests that change a stack, or ask what a change would do. Each is checked
//! here, on whichever host it reaches, before anything is stored.

use std::collections::HashMap;
use std::sync::Arc;

use cresset_cloud::Session;
use cresset_template::{Diagnostic, Diagnostics, Library, Severity, Template};

use super::commands::{Command, Order, Update, admit};
use super::credentials::{self, Purpose, Reuse};
use super::ownership::{self, dispatch};
use super::{Engine, authority};
use crate::caller::Caller;
use crate::describe;
use crate::error::{Error, Result};
use crate::ids::{FilesId, OperationId, StackId};
use crate::operation::{self, Launch};
use crate::plan::Mode;
use crate::records::{Definition, Goal, Operation, Snapshot, Source, StackRecord, keys};
use crate::requests::{NewStack, ResourceAction, Settings, StackAction, StackUpdate, Submission};
use crate::state::stored::Need;
use crate::state::{Compiled, Context, Partial, Services, Stack, Tree, compile};
use crate::survey::{self, Survey};
use crate::text::check_stack_name;
use crate::views::Preview;

/// Heat's limit on a tag.
const LONGEST_TAG: usize = 80;

/// How often a request is prepared again when others keep changing its stack.
const ATTEMPTS: u32 = 5;

/// A submission that has passed validation for a stack.
struct Checked {
    context: Context,
    compiled: Arc<Compiled>,
    survey: Survey,
}

impl Engine {
    /// All that is wrong or doubtful in a submission. Parameters need no values, and
    /// the cloud is not asked. A caller only adds their project's private types. An error that comes only
    /// from an empty default is a warning.
    pub async fn validate(
        &self,
        caller: Option<&Caller>,
        submission: &Submission,
    ) -> Vec<Diagnostic> {
        let mut found = self.validate_leaving_open(caller, submission, &[]).await;
        let has_errors = |found: &[Diagnostic]| found.iter().any(Diagnostic::is_error);
        let blank =
            if has_errors(&found) { self.blank_parameters(submission).await } else { Vec::new() };
        if !blank.is_empty()
            && !has_errors(&self.validate_leaving_open(caller, submission, &blank).await)
        {
            for error in found.iter_mut().filter(|it| it.is_error()) {
                error.severity = Severity::Warning;
                error.help = Some(
                    "a create must give a value to a parameter whose default is empty".to_owned(),
                );
            }
        }
        found
    }

    /// The parameters that a submission leaves at an empty default.
    async fn blank_parameters(&self, submission: &Submission) -> Vec<String> {
        let (submission, limits) = (submission.clone(), self.host.options.limits.clone());
        let look = move || {
            let template =
                Template::parse(&submission.template_name, &submission.template, &limits).ok()?;
            let is_left = |name: &&str| !submission.environment.gives(name);
            Some(template.blank_parameters().filter(is_left).map(str::to_owned).collect())
        };
        tokio::task::spawn_blocking(look).await.ok().flatten().unwrap_or_default()
    }

    /// The same, as if these parameters had no defaults: a user may yet give them other values.
    pub async fn validate_leaving_open(
        &self,
        caller: Option<&Caller>,
        submission: &Submission,
        parameters: &[String],
    ) -> Vec<Diagnostic> {
        let tenant = caller.map(Caller::tenant).unwrap_or_default();
        let record = StackRecord::unbegun(
            StackId::generate(),
            "stack".to_owned(),
            tenant,
            Default::default(),
            Settings::default(),
        );
        let context = self.unstored(record, None);
        let pointer = |name: &String| format!("/{}", name.replace('~', "~0").replace('/', "~1"));
        let unknown = parameters.iter().map(pointer).collect();
        let partial = Partial { missing: true, lenient: true, unknown, types: None };
        let found = async {
            let compiled =
                self.compile(&context, submission.clone(), FilesId::generate(), partial).await?;
            Ok(Diagnostics(survey::validate(&context, &compiled).await?.diagnostics).tidied().0)
        };
        found.await.unwrap_or_else(|error| match error {
            Error::Invalid(diagnostics) => diagnostics,
            error => vec![Diagnostic::error(error.to_string())],
        })
    }

    /// Begins to create a stack.
    pub async fn create(&self, caller: &Caller, mut new: NewStack) -> Result<StackRecord> {
        if let Some(existing) = self.stack_named(&caller.tenant(), &new.name).await? {
            let is_repeat =
                caller.request.is_some() && existing.operation.request == caller.request;
            return if is_repeat { Ok(existing) } else { Err(Error::StackExists(new.name)) };
        }
        let adoption = new.adopt.take();
        let Checked { context, compiled, survey } = self.check_new(caller, new).await?;
        let record = StackRecord::clone(&context.stack.record());
        let bytes = survey.growth + compiled.definition.weight() + files_size(&compiled);
        let exported = adoption.as_ref().map_or(0, cresset_template::weight);
        self.check_stored(caller, &record.tenant, Need::Growth(bytes + exported)).await?;
        let goal = if adoption.is_some() { Goal::Adopt } else { Goal::Create };
        let mut operation = Operation::new(
            OperationId::generate(),
            goal,
            self.host.options.deadline(&record.settings),
        );
        operation.request.clone_from(&caller.request);
        let launch = Launch { adoption, ..Launch::to(operation, compiled) };

        // A task of its own, so that a client that hangs up cannot stop it half way.
        let (engine, caller) = (self.clone(), caller.clone());
        let stored = self.host.lifetime.tasks.spawn(context.services.account.pace(async move {
            let (host, id) = (&engine.host, record.id.clone());
            authority::remember(host, &caller);
            let offer =
                credentials::offer(host, &caller, &record, Purpose::Define, Reuse::Nothing).await?;
            let stored = async {
                let session = authority::of_grant(host, &offer.grant, Some(&caller)).await?;
                let launch = Launch { grant: Some(offer.grant.clone()), ..launch };
                engine.store_root(record, session, launch, survey.resources).await
            };
            let stored = stored.await;
            offer.close(host, &id, &caller, &stored).await;
            stored
        }));
        stored.await.map_err(|error| Error::Internal(error.to_string()))?
    }

    async fn store_root(
        &self,
        record: StackRecord,
        session: Option<Session>,
        launch: Launch,
        size: usize,
    ) -> Result<StackRecord> {
        let _counting = self.check_quotas(&record, size).await?;
        let owned = ownership::own(&self.host, &record.id).await?;
        let tree =
            owned.ok_or_else(|| Error::Internal("a new stack's lease is taken".to_owned()))?.tree;
        let (root_key, compiled) =
            (keys::roots(&record.tenant) + &record.id, launch.compiled.clone());
        let context = ownership::context_with(&tree, tree.insert(Stack::new(record)), session);
        *tree.services.lock() = Some(context.services.clone());
        operation::launch_root(&context, launch, |write| {
            write.batch.put(root_key, &size);
            if let Some(compiled) = compiled {
                write.batch.put(
                    keys::files(&context.stack.id) + &compiled.definition.files,
                    compiled.library.files(),
                );
            }
        })
        .await?;
        Ok(StackRecord::clone(&context.stack.record()))
    }

    /// Begins to update a stack, in place of a create or update that is under way.
    pub async fn update(
        &self,
        caller: &Caller,
        stack: &StackRecord,
        update: StackUpdate,
    ) -> Result<()> {
        let (settings, converge) = (update.settings.clone(), update.converge);
        // Held, so that the operation finds what the survey has vetted.
        let _account = self.host.projects.account(&stack.tenant);
        let Checked { compiled, survey, .. } = self.check_update(caller, stack, update).await?;
        let sources = compiled.definition.weight() + files_size(&compiled);
        let need = match survey.growth {
            0 => Need::Upkeep(sources),
            growth => Need::Growth(growth + sources),
        };
        self.check_stored(caller, &stack.tenant, need).await?;
        let _counting = self.check_quotas(stack, survey.resources).await?;
        let update = Update {
            definition: compiled.definition.clone(),
            files: compiled.library.files().clone(),
            description: compiled.blueprint.template().description(),
            settings,
            converge,
            size: survey.resources,
        };
        self.order(caller, stack, Command::Update(Box::new(update)), Some(compiled)).await.map(drop)
    }

    /// What creating a stack would do.
    pub async fn preview_create(&self, caller: &Caller, new: NewStack) -> Result<Preview> {
        if self.stack_named(&caller.tenant(), &new.name).await?.is_some() {
            return Err(Error::StackExists(new.name));
        }
        self.check_new(caller, new).await?.preview(false).await
    }

    /// What updating a stack would do.
    pub async fn preview_update(
        &self,
        caller: &Caller,
        stack: &StackRecord,
        update: StackUpdate,
    ) -> Result<Preview> {
        let converge = update.converge;
        self.check_update(caller, stack, update).await?.preview(converge).await
    }

    /// Begins an action on a stack.
    pub async fn act(
        &self,
        caller: &Caller,
        stack: &StackRecord,
        action: StackAction,
    ) -> Result<()> {
        self.order(caller, stack, Command::Act(action), None).await.map(drop)
    }

    /// Begins to take a snapshot.
    pub async fn snapshot(
        &self,
        caller: &Caller,
        stack: &StackRecord,
        name: Option<String>,
    ) -> Result<Snapshot> {
        let id = self.order(caller, stack, Command::Snapshot { name }, None).await?;
        let mut snapshots = self.snapshots(stack).await?;
        // A repeated request took none, and is answered with the one that it took before.
        let position =
            snapshots.iter().position(|it| *it.id == *id).or(snapshots.len().checked_sub(1));
        position
            .map(|position| snapshots.swap_remove(position))
            .ok_or_else(|| crate::error::Entity::Snapshot.missing(&id))
    }

    /// Does something to one resource. A signal is on disk when this returns.
    pub async fn act_on_resource(
        &self,
        caller: &Caller,
        stack: &StackRecord,
        name: &str,
        action: ResourceAction,
    ) -> Result<()> {
        self.order(caller, stack, Command::Resource { name: name.to_owned(), action }, None)
            .await
            .map(drop)
    }

    /// Has a command carried out, and gives the order's id.
    pub(super) async fn order(
        &self,
        caller: &Caller,
        stack: &StackRecord,
        command: Command,
        compiled: Option<Arc<Compiled>>,
    ) -> Result<OperationId> {
        let order = Order {
            request: caller.request.clone(),
            ..Order::new(&stack.root_id, &stack.id, command)
        };
        let id = order.id.clone();
        if let Some(bytes) = order.command.bytes_to_store() {
            self.check_stored(caller, &stack.tenant, Need::Upkeep(bytes)).await?;
        }
        if caller.tenant() != stack.tenant {
            // An admin's own rights are for another project, so the work runs on the stack's.
            self.session_for(caller, stack).await?;
            return dispatch(&self.host, order, None, compiled).await.map(|()| id);
        }
        authority::remember(&self.host, caller);
        let Some(purpose) = order.command.purpose() else {
            return dispatch(&self.host, order, Some(caller.clone()), compiled).await.map(|()| id);
        };
        // A task of its own, so that a client that hangs up cannot stop it half way.
        let (engine, caller) = (self.clone(), caller.clone());
        let task = async move { engine.order_as(&caller, purpose, order, compiled).await };
        let task = self.host.projects.account(&stack.tenant).pace(task);
        let done = self.host.lifetime.tasks.spawn(task).await;
        done.map_err(|error| Error::Internal(error.to_string()))?.map(|()| id)
    }

    /// Has an order carried out with its caller's rights.
    async fn order_as(
        &self,
        caller: &Caller,
        purpose: Purpose,
        order: Order,
        compiled: Option<Arc<Compiled>>,
    ) -> Result<()> {
        let (host, root_id, mut attempts) = (&self.host, &order.root_id, 0);
        loop {
            let root = self.stack_by_id(root_id).await?;
            let root = root.ok_or_else(|| crate::error::Entity::Stack.missing(root_id))?;
            // Other users' updates can give up the stack's trusts again and again, but not a new one.
            let reuse = if attempts == 0 { Reuse::Held } else { Reuse::Nothing };
            let offer = credentials::offer(host, caller, &root, purpose, reuse).await?;
            let granted = Order { grant: Some(offer.grant.clone()), ..order.clone() };
            let done = dispatch(host, granted, Some(caller.clone()), compiled.clone()).await;
            offer.close(host, root_id, caller, &done).await;
            attempts += 1;
            if !matches!(done, Err(Error::Outdated(_))) || attempts == ATTEMPTS {
                return done;
            }
        }
    }

    fn unstored(&self, record: StackRecord, session: Option<Session>) -> Context {
        let tree = Arc::new(Tree::for_reading(&self.host, &record.id));
        let services = Services::new(&self.host, &record.tenant, session);
        Context::new(tree, Arc::new(Stack::new(record)), services)
    }

    async fn compile(
        &self,
        context: &Context,
        submission: Submission,
        files_id: FilesId,
        partial: Partial,
    ) -> Result<Arc<Compiled>> {
        let Submission { template_name, template, environment, files } = submission;
        let (stack, services) = (context.stack.record(), &context.services);
        let definition = Definition {
            template: Source::Text { name: template_name, text: template },
            environment,
            files: files_id,
            facade: None,
            sensitive_parameters: Default::default(),
            sensitive_properties: Default::default(),
            secrets: Vec::new(),
            user_texts: None,
            is_all_mutable: false,
            versions: self.host.registry.versions_after(&stack.tenant.project_id, &stack.versions),
        };
        let library = Arc::new(Library::new(files, self.host.options.limits.clone()));
        let compiled = compile(definition, library, &stack, services, partial).await?;
        compiled.charge_to(services).map(|()| compiled)
    }

    async fn check_new(&self, caller: &Caller, new: NewStack) -> Result<Checked> {
        check_stack_name(&new.name)
            .map_err(|error| Error::Invalid(vec![Diagnostic::error(error.to_string())]))?;
        check_settings(&new.settings)?;
        let identity = caller.session.identity();
        let owner = (identity.user_id.clone(), identity.user_name.clone());
        let record = StackRecord::unbegun(
            StackId::generate(),
            new.name,
            caller.tenant(),
            owner,
            new.settings,
        );
        let context = self.unstored(record, Some(caller.session.clone()));
        let compiled =
            self.compile(&context, new.submission, FilesId::generate(), Partial::default()).await?;
        let survey = survey::validate(&context, &compiled).await?.passed()?;
        Ok(Checked { context, compiled, survey })
    }

    async fn check_update(
        &self,
        caller: &Caller,
        stack: &StackRecord,
        update: StackUpdate,
    ) -> Result<Checked> {
        check_settings(&update.settings)?;
        admit(stack, &Goal::Update { converge: update.converge })?;
        let context = self.open_for_survey(stack, self.session_for(caller, stack).await?).await?;
        let (current, library) = context.sources().await?;
        let has_same_files = *library.files() == update.submission.files;
        let files_id = if has_same_files { current.files.clone() } else { FilesId::generate() };
        let compiled =
            self.compile(&context, update.submission, files_id, Partial::default()).await?;
        check_immutable(&context, &current, &compiled).await?;
        let survey = survey::validate(&context, &compiled).await?.passed()?;
        Ok(Checked { context, compiled, survey })
    }
}

impl Checked {
    async fn preview(self, converge: bool) -> Result<Preview> {
        let Self { context, compiled, survey } = self;
        let description = compiled.blueprint.template().description();
        let mode = Mode::of(&Goal::Update { converge }, context.tree.epoch());
        let resources = survey::preview(&context, &compiled, mode).await;
        context.services.check_budget()?;
        Ok(Preview {
            resources: resources?,
            stack: StackRecord { description, ..StackRecord::clone(&context.stack.record()) },
            parameters: compiled.blueprint.shown_parameters(),
            outputs: describe::outputs(&compiled),
            warnings: survey.diagnostics,
            versions: super::versions::changes(&context, &compiled).await?,
        })
    }
}

fn files_size(compiled: &Compiled) -> usize {
    compiled.library.files().iter().map(|(name, text)| name.len() + text.len()).sum()
}

fn check_settings(settings: &Settings) -> Result<()> {
    match settings.tags.iter().find(|tag| tag.chars().count() > LONGEST_TAG || tag.contains(',')) {
        None => Ok(()),
        Some(tag) => Err(Error::BadRequest(crate::text::shorten(format!(
            "Invalid tag {tag:?}: a tag has at most {LONGEST_TAG} characters, and no comma"
        )))),
    }
}

/// Refuses a new value for a parameter that is immutable in the old or the new template.
async fn check_immutable(context: &Context, old: &Definition, new: &Compiled) -> Result<()> {
    // Most templates have none, and need not be compiled a second time.
    if old.is_all_mutable && new.definition.is_all_mutable {
        return Ok(());
    }
    let Ok(old) = context.compiled().await else { return Ok(()) };
    let old: HashMap<_, _> = old.blueprint.parameters().iter().map(|it| (&it.name, it)).collect();
    let changed = new.blueprint.parameters().iter().filter(|new| {
        old.get(&new.name)
            .is_some_and(|old| (old.immutable || new.immutable) && old.value != new.value)
    });
    let names: Vec<String> = changed.map(|parameter| parameter.name.clone()).collect();
    if names.is_empty() { Ok(()) } else { Err(Error::ImmutableParameters(names)) }
}
