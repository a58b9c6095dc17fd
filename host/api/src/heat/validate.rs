//! Heat's `validate`: whether a template is sound, and what parameters it takes.

use std::collections::BTreeSet;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use cresset_contract::Object;
use cresset_engine::Submission;
use cresset_template::{
    Blueprint, Catalog, Diagnostic, Diagnostics, Environment, Implementation, Inputs, Library,
    Limits, MASK, NothingKnown, ResourceDef, Template, map_weight,
};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{StackBody, views};
use crate::app::App;
use crate::auth::Member;
use crate::body::JsonBody;
use crate::budget::Budget;
use crate::error::{Answer, ApiError, Reply};
use crate::query::Query;

/// Heat's one code for `ignore_errors`: a missing service. Validation here asks no cloud.
const SERVICE_MISSING: &str = "99001";

/// What a template asks of its user.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Validation {
    description: String,
    parameters: IndexMap<String, ParameterForm>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parameter_groups: Option<Value>,
    /// Also `Environment`, and with `show_nested` the same for each nested template.
    #[serde(flatten)]
    rest: Object,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct ParameterForm {
    r#type: String,
    description: String,
    /// `true` or `false`.
    no_echo: String,
    label: String,
    /// `Default`, the `Value` that an environment gives, and its constraints, such as `MinValue`.
    #[serde(flatten)]
    rest: Object,
}

pub(super) async fn validate(
    State(app): State<App>,
    user: Member,
    query: Query,
    budget: Budget,
    JsonBody(body): JsonBody<StackBody>,
) -> Answer<Validation> {
    let mut ignored = query.get("ignore_errors").into_iter().flat_map(|codes| codes.split(','));
    if let Some(code) = ignored.find(|code| *code != SERVICE_MISSING) {
        return Err(ApiError::bad_request(format!("Invalid codes in ignore_errors : ['{code}']")));
    }
    let show_nested = query.is_set("show_nested")?;
    let submission =
        body.into_submission(&app, &budget, user.caller().ok()).await.map_err(as_refusal)?;
    let (submission, template) = budget
        .compute(|limits| {
            let template =
                Template::parse(&submission.template_name, &submission.template, limits)?;
            Ok((submission, Arc::new(template)))
        })
        .await?;
    // A dashboard validates in order to learn what to ask for, so a poor default must not stop it.
    let is_open = |name: &&str| !submission.environment.gives(name);
    let open: Vec<_> = template.parameter_names().filter(is_open).map(str::to_owned).collect();
    let tenant = user.caller().map(|caller| caller.tenant()).unwrap_or_default();
    let mut found = app.engine().validate_leaving_open(&tenant, &submission, &open).await;
    found.retain(|finding| !is_inside_nested_template(finding, &submission));
    if found.iter().any(Diagnostic::is_error) {
        return Err(as_refusal(Diagnostics(found).into()));
    }
    let types = app.registry().catalog(user.project_id().unwrap_or_default()).manifests();
    budget
        .compute(move |limits| describe(template, submission, &types, show_nested, limits))
        .await
        .map(Json)
}

fn as_refusal(error: ApiError) -> ApiError {
    error.retyped("StackValidationFailed", "HTTPBadRequest")
}

/// Heat reads no more of a nested template here than its parameters and outputs, and clients
/// count on that. The `diagnose` route reports everything.
fn is_inside_nested_template(finding: &Diagnostic, submission: &Submission) -> bool {
    let file = finding.location.as_ref().map(|location| &location.file);
    file.is_some_and(|file| {
        *file != submission.template_name && submission.files.contains_key(file)
    })
}

fn describe(
    template: Arc<Template>,
    submission: Submission,
    types: &dyn Catalog,
    show_nested: bool,
    limits: &Limits,
) -> Reply<Validation> {
    let library = Arc::new(Library::new(submission.files, limits.clone()));
    let masked = submission.environment.masked(&template, &library);
    let inputs = Inputs::new(template.clone(), submission.environment, library.clone());
    let (root, _) =
        Blueprint::compile_leniently(Inputs { allow_missing_parameters: true, ..inputs }, types);

    let mut answer = template.describe(&masked);
    if show_nested {
        let mut walk = Walk {
            types,
            masked: &masked,
            stacks_left: limits.max_nested_stacks,
            bytes_left: limits.max_value_bytes,
        };
        walk.add_nested(&root, limits.max_nested_depth, &mut answer)?;
    }
    let type_names = root.resources().iter().map(|resource| &resource.type_name);
    let Environment { parameters, parameter_defaults, resource_registry, event_sinks, .. } =
        views::environment(masked, type_names);
    let environment = json!({
        "parameters": parameters,
        "parameter_defaults": parameter_defaults,
        "resource_registry": resource_registry,
        "event_sinks": event_sinks,
    });
    answer.insert("Environment".to_owned(), environment);
    serde_json::from_value(answer.into()).map_err(ApiError::internal)
}

/// A walk down through nested templates, bounded in depth, in number and in size.
struct Walk<'a> {
    types: &'a dyn Catalog,
    /// The request's environment, without the values that any of its templates hides.
    masked: &'a Environment,
    stacks_left: usize,
    /// For the answer.
    bytes_left: usize,
}

impl Walk<'_> {
    fn add_nested(
        &mut self,
        parent: &Blueprint,
        depth_left: usize,
        answer: &mut Object,
    ) -> Reply<()> {
        let mut nested = Object::new();
        for resource in parent.resources() {
            let Implementation::Template(file) = &resource.implementation else { continue };
            if depth_left == 0 || self.stacks_left == 0 || self.bytes_left == 0 {
                return Err(ApiError::refused(
                    "RequestLimitExceeded",
                    "The templates nest too deep or too often.",
                ));
            }
            self.stacks_left -= 1;
            let child = self.child(parent, resource, parent.library().template(file)?);
            let mut shown = child.environment().clone();
            shown.parameter_defaults.clone_from(&self.masked.parameter_defaults);
            let mut entry = child.template().describe(&shown);
            self.bytes_left = self.bytes_left.saturating_sub(map_weight(&entry));
            entry.insert("Type".to_owned(), json!(resource.type_name));
            self.add_nested(&child, depth_left - 1, &mut entry)?;
            nested.insert(resource.name.clone(), entry.into());
        }
        if !nested.is_empty() {
            answer.insert("NestedParameters".to_owned(), nested.into());
        }
        Ok(())
    }

    /// The child is given those values that are known and may be shown.
    fn child(
        &self,
        parent: &Blueprint,
        resource: &ResourceDef,
        template: Arc<Template>,
    ) -> Blueprint {
        let mut given = parent.properties(resource, &NothingKnown).unwrap_or_default();
        if given.sensitive.iter().any(String::is_empty) {
            given.values.clear();
        }
        let withheld = given.unknown.iter().chain(&given.sensitive);
        let withheld: BTreeSet<_> =
            withheld.filter_map(|pointer| pointer.split('/').nth(1)).collect();
        given.values.retain(|name, _| {
            !withheld.contains(name.replace('~', "~0").replace('/', "~1").as_str())
        });
        let environment = parent.child_environment(resource, given.values);
        let mut inputs = Inputs::new(template, environment, parent.library().clone());
        let hidden = self.masked.parameter_defaults.iter().filter(|(_, value)| **value == MASK);
        inputs.sensitive_parameters = hidden.map(|(name, _)| name.clone()).collect();
        Blueprint::compile_leniently(
            Inputs { allow_missing_parameters: true, ..inputs },
            self.types,
        )
        .0
    }
}
