//! The body that create, update, preview and validate share.

use schemars::JsonSchema;
use std::collections::{BTreeMap, HashSet};

use cresset_contract::Object;
use cresset_engine::{Caller, NewStack, Settings, StackRecord, StackUpdate, Submission};
use cresset_template::{Environment, Library, Limits, ROOT_NAME, Template, parse_value};
use http::Method;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::app::App;
use crate::budget::Budget;
use crate::error::{ApiError, Reply};
use crate::fetch::{self, Fetcher};
use crate::query;

const MAX_TAG_CHARACTERS: usize = 80;
const MAX_TAGS: usize = 200;

/// A template, and what goes with it. Other fields are passed over, and any may be null.
#[derive(Deserialize, JsonSchema)]
#[serde(expecting = "a JSON object")]
pub(crate) struct StackBody {
    stack_name: Option<String>,
    template: Option<Document>,
    template_name: Option<String>,
    template_url: Option<String>,
    files: Option<BTreeMap<String, Document>>,
    files_container: Option<String>,
    environment: Option<Value>,
    environment_files: Option<Vec<String>>,
    parameters: Option<Object>,
    clear_parameters: Option<Vec<String>>,
    adopt_stack_data: Option<Document>,
    tags: Option<Value>,
    timeout_mins: Option<Value>,
    disable_rollback: Option<Flag>,
    converge: Option<Flag>,
    show_nested: Option<Flag>,
    moves: Option<BTreeMap<String, String>>,
    imports: Option<BTreeMap<String, String>>,
    /// The environment of the export that it adopts, which lies under its own.
    #[serde(skip)]
    exported: Option<Environment>,
}

/// What a PATCH starts from.
#[derive(Default)]
struct Earlier {
    submission: Submission,
    /// Heat does, and its users' scripts may count on that. A local command is told of the slip.
    drops_unknown_parameters: bool,
}

/// The text of a document that came as a string, or as JSON in its place.
#[derive(Deserialize, JsonSchema)]
#[serde(from = "Box<RawValue>")]
#[schemars(with = "Value", !from)]
struct Document(String);

impl From<Box<RawValue>> for Document {
    fn from(raw: Box<RawValue>) -> Self {
        Self(serde_json::from_str(raw.get()).unwrap_or_else(|_| raw.get().to_owned()))
    }
}

/// A boolean, or the word for one.
#[derive(Deserialize, JsonSchema)]
#[schemars(with = "bool")]
pub(super) struct Flag(Value);

impl Flag {
    pub fn read(&self, name: &str) -> Reply<bool> {
        query::boolean(name, &text_of(&self.0))
    }
}

pub(super) fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn flag(name: &str, flag: Option<&Flag>) -> Reply<Option<bool>> {
    flag.map(|flag| flag.read(name)).transpose()
}

impl StackBody {
    pub(super) fn shows_nested(&self) -> Reply<bool> {
        Ok(flag("show_nested", self.show_nested.as_ref())?.unwrap_or(false))
    }

    pub async fn into_submission(
        self,
        app: &App,
        budget: &Budget,
        caller: Option<&Caller>,
    ) -> Reply<Submission> {
        self.complete(app, budget, caller, None).await
    }

    /// Fetches what the request only names, and adds the operator's environment.
    async fn complete(
        mut self,
        app: &App,
        budget: &Budget,
        caller: Option<&Caller>,
        earlier: Option<Earlier>,
    ) -> Reply<Submission> {
        let mut fetcher = Fetcher::new(app, budget, caller.map(|caller| &caller.session));
        let files = self.files.get_or_insert_default();
        if let Some(container) = self.files_container.as_ref().filter(|name| !name.is_empty()) {
            let environments = self.environment_files.as_deref().unwrap_or_default();
            let fetched =
                fetcher.container(container, |name| files.contains_key(name), environments).await?;
            files.extend(fetched.into_iter().map(|(name, text)| (name, Document(text))));
        }
        if let Some(url) = self
            .template_url
            .as_ref()
            .filter(|url| self.template.is_none() && !files.contains_key(*url))
        {
            self.template = fetcher.template(url).await?.map(Document);
            self.template_name = url.parse().ok().as_ref().map(fetch::shown);
        }
        let host = app.clone();
        let read = move |limits: &Limits| {
            let mut submission = self.submission(earlier, limits)?;
            host.global().add_to(&mut submission);
            Ok((fetch::urls_in(&submission, limits), submission))
        };
        let (urls, mut submission) = budget.compute(read).await?;
        fetcher.add_nested(urls, &mut submission).await.map(|()| submission)
    }

    pub async fn into_new_stack(
        self,
        app: &App,
        budget: &Budget,
        caller: &Caller,
    ) -> Reply<NewStack> {
        if self.adopt_stack_data.is_some() && !(app.config().stacks.adopt || caller.local) {
            return Err(ApiError::not_supported("Stack Adopt"));
        }
        self.read_new_stack(app, budget, caller).await
    }

    /// An adoption that an admin makes, whatever users may do.
    pub async fn into_moving_stack(
        self,
        app: &App,
        budget: &Budget,
        caller: &Caller,
    ) -> Reply<NewStack> {
        if self.adopt_stack_data.is_none() {
            return Err(ApiError::bad_request("A stack moves with its adopt_stack_data."));
        }
        self.read_new_stack(app, budget, caller).await
    }

    async fn read_new_stack(
        mut self,
        app: &App,
        budget: &Budget,
        caller: &Caller,
    ) -> Reply<NewStack> {
        let name = self
            .stack_name
            .take()
            .ok_or_else(|| ApiError::bad_request("No stack name specified"))?;
        if self.converge.is_some() {
            return Err(ApiError::bad_request("converge applies only to an update."));
        } else if self.moves.as_ref().is_some_and(|moves| !moves.is_empty()) {
            return Err(ApiError::bad_request("moves apply only to an update."));
        }
        let settings = self.settings(Settings::default())?;
        let (imports, mut adopt) = (self.imports.take().unwrap_or_default(), None);
        if let Some(Document(data)) = self.adopt_stack_data.take() {
            let read =
                move |limits: &Limits| self.adopt(&data, limits).map(|data| (self, Some(data)));
            (self, adopt) = budget.compute(read).await?;
        }
        if let Some(exported) = adopt.as_ref().and_then(|data| data.get("environment")) {
            self.exported = Some(exported_environment(exported)?);
        }
        let submission = self.complete(app, budget, Some(caller), None).await?;
        Ok(NewStack { name, submission, settings, adopt, imports })
    }

    /// A PATCH keeps whatever it does not mention. A PUT keeps the time-out and the rollback setting.
    pub async fn into_update(
        mut self,
        app: &App,
        budget: &Budget,
        caller: &Caller,
        stack: &StackRecord,
        method: &Method,
    ) -> Reply<StackUpdate> {
        let (mut settings, mut earlier) = (stack.settings.clone(), None);
        if method == Method::PATCH {
            let submission = app.engine().submission_for(caller, stack).await?;
            let texts = submission.files.values().chain([&submission.template]).map(String::len);
            budget.hold(3 * (texts.sum::<usize>() + submission.environment.weight()))?;
            earlier = Some(Earlier { submission, drops_unknown_parameters: !caller.local });
        } else {
            settings.tags.clear();
        }
        let settings = self.settings(settings)?;
        let converge = flag("converge", self.converge.as_ref())?.unwrap_or(false);
        let [moves, imports] =
            [&mut self.moves, &mut self.imports].map(|it| it.take().unwrap_or_default());
        let submission = self.complete(app, budget, Some(caller), earlier).await?;
        Ok(StackUpdate { submission, settings, converge, moves, imports })
    }

    fn settings(&self, mut settings: Settings) -> Reply<Settings> {
        if let Some(tags) = &self.tags {
            settings.tags = read_tags(tags)?;
        }
        if let Some(minutes) = &self.timeout_mins {
            let minutes = query::count("timeout_mins", &text_of(minutes))?;
            let minutes = u32::try_from(minutes)
                .map_err(|_| ApiError::bad_request("timeout_mins is too large."))?;
            settings.timeout_mins =
                Some(minutes).filter(|minutes| *minutes > 0).or(settings.timeout_mins);
        }
        if let Some(disabled) = flag("disable_rollback", self.disable_rollback.as_ref())? {
            settings.rollback = !disabled;
        }
        Ok(settings)
    }

    /// Takes the template and the files from an export, and gives the export.
    fn adopt(&mut self, text: &str, limits: &Limits) -> Reply<Value> {
        let data = parse_value("adopt_stack_data", text, limits)
            .map_err(|found| ApiError::malformed("Adopt data", found))?;
        let no_template = || ApiError::bad_request("Invalid adopt data: it has no template.");
        self.template = Some(Document(text_of(data.get("template").ok_or_else(no_template)?)));
        let files = self.files.get_or_insert_default();
        for (name, file) in data.get("files").and_then(Value::as_object).into_iter().flatten() {
            files.entry(name.clone()).or_insert_with(|| Document(text_of(file)));
        }
        Ok(data)
    }

    /// Every name resolves among the request's files, or the stack's.
    fn submission(self, earlier: Option<Earlier>, limits: &Limits) -> Reply<Submission> {
        let is_patch = earlier.is_some();
        let Earlier { submission, drops_unknown_parameters } = earlier.unwrap_or_default();
        let Submission { template_name, template, environment: kept, mut files } = submission;
        files.extend(self.files.into_iter().flatten().map(|(name, file)| (name, file.0)));
        let (template_name, template) = match (self.template, self.template_url) {
            (Some(given), _) => {
                (self.template_name.unwrap_or_else(|| ROOT_NAME.to_owned()), given.0)
            }
            (None, Some(url)) => {
                let message = "Could not retrieve template: this server fetches only from the cloud's object store, and from the places in its stacks.template_urls.";
                let text =
                    files.get(&url).cloned().ok_or_else(|| ApiError::bad_request(message))?;
                (url, text)
            }
            (None, None) if is_patch => (template_name, template),
            (None, None) => return Err(ApiError::bad_request("No template specified")),
        };

        let parsed = Template::parse(&template_name, &template, limits)
            .map_err(|found| ApiError::malformed("Template", found))?;
        let library = Library::new(files, limits.clone());
        let (named, parameters) =
            (self.environment_files.unwrap_or_default(), self.parameters.unwrap_or_default());
        let mut environment = Environment::for_request(
            &self.environment.unwrap_or_default(),
            &named,
            parameters,
            &parsed,
            &library,
        )
        .map_err(|found| ApiError::malformed("Environment", found))?;
        if is_patch {
            environment =
                kept.patched(environment, &self.clear_parameters.unwrap_or_default(), &parsed);
        }
        if drops_unknown_parameters {
            let declared: HashSet<_> = parsed.parameter_names().collect();
            environment.parameters.retain(|name, _| declared.contains(name.as_str()));
        }
        if let Some(exported) = self.exported {
            let given = std::mem::replace(&mut environment, exported);
            environment.overlay(given);
        }
        Ok(Submission { template_name, template, environment, files: library.files().clone() })
    }
}

/// Heat writes null for some sections, which an environment file may not.
fn exported_environment(exported: &Value) -> Reply<Environment> {
    let mut sections = exported.clone();
    if let Some(sections) = sections.as_object_mut() {
        sections.retain(|_, section| !section.is_null());
    }
    Ok(Environment::from_value(sections)?)
}

/// Tags come joined by commas, or as a list.
fn read_tags(given: &Value) -> Reply<Vec<String>> {
    let mut tags: Vec<String> = match given {
        Value::String(joined) => joined.split(',').take(MAX_TAGS + 1).map(str::to_owned).collect(),
        list => Deserialize::deserialize(list)
            .map_err(|_| ApiError::bad_request("tags takes a text, or a list of texts."))?,
    };
    if tags.len() > MAX_TAGS {
        return Err(ApiError::bad_request(format!("A stack may have at most {MAX_TAGS} tags.")));
    }
    if let Some(tag) =
        tags.iter().find(|tag| tag.contains(',') || tag.chars().count() > MAX_TAG_CHARACTERS)
    {
        let rule = format!("has a comma or is longer than {MAX_TAG_CHARACTERS} characters");
        return Err(ApiError::bad_request(format!("Invalid tag, \"{tag:.100}\" {rule}")));
    }
    tags.retain(|tag| !tag.is_empty());
    Ok(tags)
}
