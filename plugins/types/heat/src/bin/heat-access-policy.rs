//! `OS::Heat::AccessPolicy`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;

/// Names the resources whose metadata a user of the stack may read.
#[derive(Properties)]
#[property(rename_all = "PascalCase")]
struct AccessPolicy {
    /// Their names in this template.
    #[property(type = "list", required)]
    allowed_resources: Vec<Option<String>>,
}

#[resource]
impl Resource for AccessPolicy {
    const NAME: &str = "OS::Heat::AccessPolicy";

    fn validate(draft: &mut Draft) -> Result<()> {
        let siblings = context::fact("siblings");
        let mut names =
            draft.get("AllowedResources").items("").iter().filter(|name| !name.is_null());
        match names.find(|name| !siblings.items("").contains(name)) {
            Some(name) => Err(Error::invalid(format!(
                "AllowedResources: the template has no resource {name}"
            ))),
            None => Ok(()),
        }
    }

    fn create(&self) -> Result<Outcome> {
        peers::offer(self.to_value()).map(|()| Outcome::new())
    }

    fn effects(&self, _: &Plan) -> Result<Effects> {
        Ok(Effects::contained())
    }

    fn delete(&self) -> Result<()> {
        Ok(())
    }
}
