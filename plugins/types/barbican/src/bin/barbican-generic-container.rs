//! `OS::Barbican::GenericContainer`.

#![cfg_attr(not(test), no_main)]

use barbican_types::{CONTAINER, ContainerAttributes, SECRET};
use cresset_sdk::prelude::*;

/// A set of secrets, each under a name. Its reference is its URL.
#[derive(Properties)]
struct Container {
    /// Its name. Default: one made from the stack's and the resource's.
    name: Option<String>,
    /// The secrets.
    secrets: Vec<Part>,
}

/// One of them.
#[derive(Properties)]
struct Part {
    /// Its name in the container.
    name: String,
    /// Its URL or id.
    #[property(rename = "ref", custom = "barbican.secret")]
    secret: String,
}

#[resource]
impl Rest for Container {
    const NAME: &str = "OS::Barbican::GenericContainer";
    const KIND: Kind = CONTAINER;
    const CAPABILITIES: &[Capability] = &[SECRET.allow("GET", "/{ref}")];
    type Attributes = ContainerAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        let paths = Vec::from_iter(draft.items("secrets").iter().map(|item| format!("{item}/ref")));
        barbican_types::require_distinct(draft, &paths)
    }

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        let secrets = Vec::from_iter(self.secrets.iter().map(|it| (&*it.name, Some(&*it.secret))));
        *fields = barbican_types::container("generic", &self.name, &secrets)?;
        Ok(())
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        barbican_types::container_attribute(name)
    }
}
