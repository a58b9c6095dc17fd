//! `OS::Heat::ResourceChain`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use cresset_sdk::stacks::Child;
use group::{Definition, Transition};

/// Makes resources of several types one after the other, all with the same properties. They are
/// named `0`, `1` and so on, in a nested stack.
///
/// An attribute that the chain does not have gives a list with that attribute of each
/// member. `resource.N` is one member, and `resource.N.NAME` one of its attributes.
#[derive(Properties)]
struct ResourceChain {
    /// The type of each member, or the name of its template.
    #[property(type = "list", required, update_allowed)]
    resources: Vec<String>,
    /// The properties of each. Changing them updates the members.
    #[property(update_allowed)]
    resource_properties: Option<Object>,
    /// The members do not wait for each other.
    #[property(default = false, update_allowed)]
    concurrent: bool,
}

#[derive(Attributes)]
struct ChainAttributes {
    /// The reference of each member.
    #[attribute(live)]
    refs: Vec<Value>,
    /// The attribute that the path names, of each member by its name.
    #[attribute(live)]
    attributes: Object,
}

impl ResourceChain {
    fn names(&self) -> Vec<String> {
        (0..self.resources.len()).map(|index| index.to_string()).collect()
    }

    /// `unknown` are pointers into a member's definition.
    fn transition<'a>(&'a self, unknown: &'a [String]) -> Transition<'a> {
        Transition::to(self.names(), move |name| {
            let index: usize = name.parse().unwrap_or_default();
            let earlier = index.checked_sub(1).filter(|_| !self.concurrent);
            let entry = json!({
                "type": self.resources.get(index),
                "properties": self.resource_properties,
                "depends_on": earlier.map(|index| index.to_string()),
            });
            Definition::new(entry.without_nulls(), unknown)
        })
    }
}

#[resource]
impl Resource for ResourceChain {
    const NAME: &str = "OS::Heat::ResourceChain";
    const CAPABILITIES: &[Capability] = &[Capability::STACKS];
    const OPEN_ATTRIBUTES: bool = true;
    type Attributes = ChainAttributes;

    fn expand(draft: &Draft) -> Result<Option<Child>> {
        let in_member = |pointer: &String| {
            Some(format!("/properties/{}", pointer.strip_prefix("/resource_properties/")?))
        };
        let Some(unknown) = draft.unknown().iter().map(in_member).collect::<Option<Vec<_>>>()
        else {
            return Ok(None);
        };
        Ok(Some(Self::from_value(draft.get(""))?.transition(&unknown).expanded()))
    }

    fn effects(&self, plan: &Plan) -> Result<Effects> {
        let is_as_long = plan
            .new
            .get("resources")
            .as_array()
            .is_some_and(|new| new.len() == self.resources.len());
        Ok(Effects::unknown().stable(if is_as_long { &["*"] } else { &[] }))
    }

    fn create(&self) -> Result<Outcome> {
        self.transition(&[]).apply().map(|()| Outcome::new())
    }

    fn update(&self, _old: &Self) -> Result<Outcome> {
        self.create()
    }

    fn attribute_at(&self, name: &str, path: &[Value]) -> Result<Value> {
        group::attribute(&self.names(), name, path)
    }

    fn delete(&self) -> Result<()> {
        stacks::delete()
    }
}
