//! Checks a template for a stack, on whichever host the request reaches, before anything is stored.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use cresset_cloud::Session;
use cresset_sandbox::Versions;
use cresset_template::{Diagnostic, Diagnostics, Library, Severity, Template};
use serde_json::Value;

use super::commands::admit;
use super::defining::Steer;
use super::{Engine, apart, masking};
use crate::caller::{Caller, Tenant};
use crate::describe;
use crate::error::{Error, Result};
use crate::history::Retrace;
use crate::ids::{FilesId, StackId};
use crate::operation::check_sinks;
use crate::plan::Mode;
use crate::records::{Definition, Goal, Source, StackRecord};
use crate::requests::{NewStack, Settings, StackUpdate, Submission};
use crate::state::{Compiled, Context, Partial, Services, Stack, Tree, compile};
use crate::survey::steer::{Bearing, Course, Wishes};
use crate::survey::{self, Survey, review};
use crate::text::check_stack_name;
use crate::views::{Planned, Preview};

/// Heat's limit on a tag.
const LONGEST_TAG: usize = 80;

/// An update, be it a user's own, a saved plan's or a way back.
pub(super) struct Proposal {
    pub update: StackUpdate,
    pub retrace: Option<Retrace>,
    /// The plugins to use, if not the current ones.
    pub versions: Option<Versions>,
}

impl From<StackUpdate> for Proposal {
    fn from(update: StackUpdate) -> Self {
        Self { update, retrace: None, versions: None }
    }
}

/// A submission that has passed validation for a stack.
pub(super) struct Checked {
    pub context: Context,
    pub compiled: Arc<Compiled>,
    pub survey: Survey,
    pub settings: Settings,
    pub mode: Mode,
    pub course: Course,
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
        let tenant = &caller.map(Caller::tenant).unwrap_or_default();
        let mut found = self.validate_leaving_open(tenant, submission, &[]).await;
        let has_errors = |found: &[Diagnostic]| found.iter().any(Diagnostic::is_error);
        let blank =
            if has_errors(&found) { self.blank_parameters(submission).await } else { Vec::new() };
        if !blank.is_empty()
            && !has_errors(&self.validate_leaving_open(tenant, submission, &blank).await)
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
        tenant: &Tenant,
        submission: &Submission,
        parameters: &[String],
    ) -> Vec<Diagnostic> {
        let record = StackRecord::unbegun(
            StackId::generate(),
            "stack".to_owned(),
            tenant.clone(),
            Default::default(),
            Settings::default(),
        );
        let context = self.unstored(record, None);
        let pointer = |name: &String| format!("/{}", name.replace('~', "~0").replace('/', "~1"));
        let unknown = parameters.iter().map(pointer).collect();
        let partial = Partial { missing: true, lenient: true, unknown, types: None };
        let found = async {
            let compiled = self.compile(&context, submission.clone(), partial, |_| {}).await?;
            Ok(Diagnostics(survey::validate(&context, &compiled).await?.diagnostics).tidied().0)
        };
        found.await.unwrap_or_else(|error| match error {
            Error::Invalid(diagnostics) => diagnostics,
            error => vec![Diagnostic::error(error.to_string())],
        })
    }

    pub(super) fn unstored(&self, record: StackRecord, session: Option<Session>) -> Context {
        let tree = Arc::new(Tree::for_reading(&self.host, &record.id));
        let services = Services::new(&self.host, &record.tenant, session);
        Context::new(tree, Arc::new(Stack::new(record)), services)
    }

    /// Compiles a submission, with the current plugins unless `adjust` says otherwise.
    pub(super) async fn compile(
        &self,
        context: &Context,
        submission: Submission,
        partial: Partial,
        adjust: impl FnOnce(&mut Definition),
    ) -> Result<Arc<Compiled>> {
        let Submission { template_name, template, environment, files } = submission;
        check_sinks(&environment.event_sinks)?;
        let (stack, services) = (context.stack.record(), &context.services);
        let mut definition = Definition {
            template: Source::Text { name: template_name, text: template },
            environment,
            files: FilesId::generate(),
            facade: None,
            sensitive_parameters: Default::default(),
            sensitive_properties: Default::default(),
            secrets: Vec::new(),
            user_texts: None,
            is_all_mutable: false,
            versions: self.host.registry.versions_after(&stack.tenant.project_id, &stack.versions),
            once_hidden: BTreeSet::new(),
            guarded: None,
        };
        adjust(&mut definition);
        let library = Arc::new(Library::new(files, self.host.options.limits.clone()));
        let compiled = compile(definition, library, &stack, services, partial).await?;
        compiled.charge_to(services).map(|()| compiled)
    }

    pub(super) async fn check_new(
        &self,
        caller: &Caller,
        record: StackRecord,
        new: NewStack,
    ) -> Result<Checked> {
        let NewStack { submission, settings, imports, .. } = new;
        check_stack_name(&record.name)
            .map_err(|error| Error::Invalid(vec![Diagnostic::error(error.to_string())]))?;
        check_settings(&settings)?;
        let context = self.unstored(record, Some(caller.session.clone()));
        let compiled = self.compile(&context, submission, Partial::default(), |_| {}).await?;
        let wishes = Wishes {
            moves: &BTreeMap::new(),
            imports: &imports,
            retrace: None,
            bearing: Bearing::Unknown,
        };
        Checked::of(context, compiled, wishes, (settings, false)).await
    }

    pub(super) async fn check_update(
        &self,
        caller: &Caller,
        stack: &StackRecord,
        Proposal { update, retrace, versions }: Proposal,
    ) -> Result<Checked> {
        check_settings(&update.settings)?;
        admit(stack, &Goal::Update { converge: update.converge })?;
        let context = self.open_for_survey(stack, self.session_for(caller, stack).await?).await?;
        let (current, library) = context.sources().await?;
        let is_nested = stack.parent().is_some();
        if is_nested {
            apart::check_update(&update, &current)?;
        }
        let StackUpdate { submission, settings, converge, moves, imports } = update;
        let has_same_files = *library.files() == submission.files;
        let bearing = bearing_of(&context, &submission).await;
        let guarded = match caller.is_kept_from_secrets() {
            true => Some(masking::hidden_in(&context).await?),
            false => None,
        };
        let mut once_hidden = current.once_hidden.clone();
        if !submission.files.is_empty() || !submission.environment.parameter_defaults.is_empty() {
            once_hidden.extend(masking::hidden_in(&context).await?);
        }
        let adjust = |definition: &mut Definition| {
            definition.once_hidden = once_hidden;
            if has_same_files {
                definition.files = current.files.clone();
            }
            versions.into_iter().for_each(|versions| definition.versions = versions);
            definition.guarded = guarded;
            if is_nested {
                apart::inherit(definition, &current);
            }
        };
        let compiled = self.compile(&context, submission, Partial::default(), adjust).await?;
        check_immutable(&context, &current, &compiled).await?;
        let wishes =
            Wishes { moves: &moves, imports: &imports, retrace: retrace.as_ref(), bearing };
        Checked::of(context, compiled, wishes, (settings, converge)).await
    }
}

/// A caller's stack that is yet to be stored.
pub(super) fn unbegun(caller: &Caller, name: String, settings: Settings) -> StackRecord {
    let identity = caller.session.identity();
    let owner = (identity.user_id.clone(), identity.user_name.clone());
    StackRecord::unbegun(StackId::generate(), name, caller.tenant(), owner, settings)
}

impl Checked {
    async fn of(
        context: Context,
        compiled: Arc<Compiled>,
        wishes: Wishes<'_>,
        (settings, converge): (Settings, bool),
    ) -> Result<Self> {
        let course = Course::of(&context, wishes).await?;
        let steered = context.steered_by(course.steering.clone());
        let survey = survey::validate(&steered, &compiled).await?.passed()?;
        let mode = Mode::of(&Goal::Update { converge }, context.tree.epoch());
        Ok(Self { context, compiled, survey, settings, mode, course })
    }

    pub async fn plan(&mut self) -> Result<Vec<Planned>> {
        Box::pin(self.course.plan(&self.context, &self.compiled, self.mode)).await
    }

    /// The operation's steering. If that or protection has a say, the plan must allow it first.
    pub async fn steer(&mut self) -> Result<Steer> {
        if !self.course.is_plain() || !self.context.stack.record().protected.is_empty() {
            review::check(&self.plan().await?)?;
        }
        Ok(Steer::of(&self.course))
    }

    pub async fn preview(&mut self) -> Result<Preview> {
        let resources = self.plan().await?;
        let Self { context, compiled, survey, settings, .. } = self;
        let description = compiled.blueprint.template().description();
        Ok(Preview {
            resources,
            other_changes: other_changes(context, compiled, settings).await,
            stack: StackRecord { description, ..StackRecord::clone(&context.stack.record()) },
            parameters: compiled.blueprint.shown_parameters(),
            outputs: describe::outputs(compiled),
            warnings: std::mem::take(&mut survey.diagnostics),
            versions: super::versions::changes(context, compiled).await?,
        })
    }
}

async fn bearing_of(context: &Context, new: &Submission) -> Bearing {
    let stack = context.stack.record();
    let good = stack.last_good.as_ref().map(|id| (id, Bearing::Back));
    let both = [(&stack.definition, Bearing::Onwards)].into_iter().chain(good);
    for (id, bearing) in both.filter(|_| !stack.unsettled.moves.is_empty()) {
        // A partial update keeps the files that are no longer used.
        if let Ok((definition, library)) = context.sources_of(id).await
            && matches!(&definition.template, Source::Text { text, .. } if *text == new.template)
            && library.files().iter().all(|(name, text)| new.files.get(name) == Some(text))
        {
            return bearing;
        }
    }
    Bearing::Unknown
}

/// What an update changes that is no resource, and yet shows to all who can read the stack.
async fn other_changes(context: &Context, new: &Compiled, settings: &Settings) -> Vec<String> {
    let stack = context.stack.record();
    let old = if stack.definition.is_empty() { None } else { context.compiled().await.ok() };
    let Some(old) = old else { return Vec::new() };
    let [before, after] = [&*old, new].map(|it| {
        let mut template = it.blueprint.template().to_value();
        let outputs = ["outputs", "Outputs"].map(|key| template.get_mut(key).map(Value::take));
        outputs.into_iter().flatten().find_map(|it| it.as_object().cloned()).unwrap_or_default()
    });
    let names = BTreeSet::from_iter(before.keys().chain(after.keys()));
    let changed = names.into_iter().filter(|name| before.get(*name) != after.get(*name));
    let mut all = Vec::from_iter(changed.map(|name| format!("output {name}")));
    let hidden = BTreeSet::from_iter(new.blueprint.template().hidden_parameters());
    let shown = old.blueprint.template().hidden_parameters().filter(|name| !hidden.contains(name));
    let shown =
        shown.filter(|name| new.blueprint.template().parameter_names().any(|it| it == *name));
    all.extend(shown.map(|name| format!("parameter {name}, which is no longer hidden")));
    all.extend((stack.settings.tags != settings.tags).then(|| "tags".to_owned()));
    all.extend(
        (stack.settings.timeout_mins != settings.timeout_mins).then(|| "timeout".to_owned()),
    );
    all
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
