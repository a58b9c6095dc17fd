//! The tag on a group that says that one of its rules is a resource, and was not added by hand.
//! It serves where the rule's description is the user's, and so cannot be a marker.

use cresset_sdk::prelude::*;
use cresset_sdk::rest::references;
use neutron::SECURITY_GROUP;
use neutron::marks::Markers;
use neutron::rules::Rule;

/// What its functions need.
pub const RIGHTS: Capability = SECURITY_GROUP.allow("PUT DELETE", "/{ref}/tags/*");

/// Private data: the group's id and the tag.
const TAG: &str = "tag";

/// Tags the group, and says whether it could. A group takes only so many tags.
pub fn put(group: &str, rule: &Rule) -> Result<bool> {
    let tag = Markers::default().about(&rule.subject());
    context::set_data(TAG, json!([group, tag]))?;
    match request(Method::Put, group, &tag).repeatable() {
        Ok(_) => Ok(true),
        Err(error) if error.status().is_some() => {
            context::set_data(TAG, Value::Null).map(|()| false)
        }
        Err(error) => Err(error),
    }
}

/// Takes over the tag that an adopted rule has, or gives it one.
pub fn adopt(group: &str, rule: &Rule) -> Result<()> {
    match rule.tag_in(&references::listed(&SECURITY_GROUP, group)?, &Markers::default()) {
        Some(tag) => context::set_data(TAG, json!([group, tag])),
        None => put(group, rule).map(drop),
    }
}

/// Takes the tag off the group, which the properties name so.
pub fn remove(written: &str) -> Result<()> {
    match &context::data::<Vec<String>>(TAG)?[..] {
        [group, tag] if neutron::is_within_reach(&SECURITY_GROUP, group, Some(written))? => {
            request(Method::Delete, group, tag).remove()
        }
        _ => Ok(()),
    }
}

fn request(method: Method, group: &str, tag: &str) -> Request {
    SECURITY_GROUP.at(group).request(method, path!("/tags/{}", tag))
}
