//! `AWS::CloudFormation::Stack`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use cresset_sdk::stacks::Child;

/// A nested stack. Its attribute `Outputs.NAME` is the output of that name.
#[derive(Properties)]
#[property(rename_all = "PascalCase", update_allowed)]
struct NestedStack {
    /// The template. It is one of the stack's files, or a URL in the cloud's object store
    /// or at a place that the operator allows. A URL must be written out, and not computed.
    #[property(rename = "TemplateURL")]
    template_url: String,
    /// How many minutes its create or update may take.
    timeout_in_minutes: Option<u64>,
    /// The values of the template's parameters.
    parameters: Option<Object>,
}

/// The text of the template, if the stack's files hold it.
fn template(url: &str) -> Result<Option<Value>> {
    Ok(stacks::file(url).unless(ErrorKind::NotFound)?.map(Value::from))
}

fn missing(url: &str) -> String {
    format!(
        "the stack's files do not hold the template {url}: download it, and give its path instead"
    )
}

#[resource]
impl Resource for NestedStack {
    const NAME: &str = "AWS::CloudFormation::Stack";
    const CAPABILITIES: &[Capability] = &[Capability::STACKS];
    const OPEN_ATTRIBUTES: bool = true;

    fn validate(draft: &mut Draft) -> Result<()> {
        let Some(url) = draft.known::<String>("TemplateURL")? else { return Ok(()) };
        match template(&url)? {
            Some(_) => {}
            // With no user, the template is only being looked over, perhaps far from its files.
            None if context::user_id().is_empty() => draft.warn(missing(&url)),
            None => return Err(Error::invalid(missing(&url))),
        }
        Ok(())
    }

    fn expand(draft: &Draft) -> Result<Option<Child>> {
        let unknown =
            draft.unknown().iter().filter_map(|pointer| pointer.strip_prefix("/Parameters"));
        let unknown: Vec<String> = unknown.map(|rest| format!("/parameters{rest}")).collect();
        let url = draft
            .known::<String>("TemplateURL")?
            .filter(|_| unknown.iter().all(|it| it != "/parameters"));
        let Some(template) = url.map(|url| template(&url)).transpose()?.flatten() else {
            return Ok(None);
        };
        let parameters = draft.get("Parameters").as_object().cloned().unwrap_or_default();
        Ok(Some(Child::new(template).parameters(parameters).unknown(unknown)))
    }

    // A preview answers for each output with the value that it will have.
    fn effects(&self, _plan: &Plan) -> Result<Effects> {
        Ok(Effects::unknown().stable(&["Outputs.*"]))
    }

    fn create(&self) -> Result<Outcome> {
        let url = &self.template_url;
        let template = template(url)?.ok_or_else(|| Error::not_found(missing(url)))?;
        let mut child =
            Child::new(template).parameters(self.parameters.clone().unwrap_or_default());
        if let Some(minutes) = self.timeout_in_minutes {
            child = child.timeout_mins(minutes);
        }
        let id = stacks::apply(child)?;
        let (project, name) = (context::project_id(), context::physical_name());
        Ok(Outcome::new().reference(format!("arn:openstack:heat::{project}:stacks/{name}/{id}")))
    }

    fn update(&self, _old: &Self) -> Result<Outcome> {
        self.create()
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        let output = name
            .strip_prefix("Outputs.")
            .map(|output| stacks::output(output).unless(ErrorKind::NotFound));
        output.transpose()?.flatten().ok_or_else(|| {
            let resource = context::resource_name();
            Error::not_found(format!("The Referenced Attribute ({resource} {name}) is incorrect."))
        })
    }

    fn delete(&self) -> Result<()> {
        stacks::delete()
    }
}
