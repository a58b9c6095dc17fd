//! The URLs and ARNs that name stacks and resources.

use cresset_engine::{Guest, StackRecord};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use schemars::JsonSchema;
use serde::Serialize;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Text as one segment of a path.
pub(crate) fn segment(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

/// An entry of an object's `links`.
#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Link {
    pub href: String,
    pub rel: &'static str,
}

impl Link {
    pub fn new(rel: &'static str, href: String) -> Self {
        Self { href, rel }
    }
}

/// All that a stack's address is made of.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Address<'a> {
    pub project: &'a str,
    pub name: &'a str,
    pub id: &'a str,
}

impl<'a> From<&'a StackRecord> for Address<'a> {
    fn from(stack: &'a StackRecord) -> Self {
        Self { project: &stack.tenant.project_id, name: &stack.name, id: &stack.id }
    }
}

impl<'a> From<&'a Guest> for Address<'a> {
    fn from(guest: &'a Guest) -> Self {
        Self { project: &guest.tenant.project_id, name: &guest.stack_name, id: &guest.stack_id }
    }
}

impl Address<'_> {
    fn path(&self) -> String {
        format!("stacks/{}/{}", segment(self.name), segment(self.id))
    }

    pub fn url(&self, base: &str) -> String {
        format!("{base}/v1/{}/{}", segment(self.project), self.path())
    }

    pub fn resource_url(&self, base: &str, resource: &str) -> String {
        format!("{}/resources/{}", self.url(base), segment(resource))
    }

    pub fn arn(&self) -> String {
        format!("arn:openstack:heat::{}:{}", segment(self.project), self.path())
    }

    pub fn resource_arn(&self, resource: &str) -> String {
        format!("{}/resources/{}", self.arn(), segment(resource))
    }
}

/// The project's id in the ARN of a stack or a resource.
pub(crate) fn project_in_arn(arn: &str) -> Option<&str> {
    Some(arn.strip_prefix("arn:openstack:heat::")?.split_once(':')?.0)
}

/// The id in a stack's ARN.
pub(crate) fn id_in_arn(arn: &str) -> Option<&str> {
    let (_project, path) = arn.strip_prefix("arn:openstack:heat::")?.split_once(':')?;
    let (_name, id) = path.strip_prefix("stacks/")?.split_once('/')?;
    Some(id)
}

#[cfg(test)]
mod tests {
    use super::*;

    const STACK: Address = Address { project: "p", name: "web", id: "1234" };

    #[test]
    fn a_resource_name_stays_one_segment() {
        let url = STACK.resource_url("http://host", "a/b?c é");
        assert_eq!(url, "http://host/v1/p/stacks/web/1234/resources/a%2Fb%3Fc%20%C3%A9");
    }

    #[test]
    fn an_arn_leads_back_to_the_id() {
        assert_eq!(id_in_arn(&STACK.arn()), Some("1234"));
        assert_eq!(id_in_arn("web"), None);
    }
}
