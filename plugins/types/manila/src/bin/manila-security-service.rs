//! `OS::Manila::SecurityService`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use manila_types::SECURITY_SERVICE;

/// A directory that says who the users of a share network's shares are.
#[derive(Properties)]
struct SecurityService {
    /// What kind of directory it is.
    #[property(rename = "type", one_of = ["ldap", "kerberos", "active_directory"])]
    kind: String,
    /// Its name.
    #[property(update_allowed, unset = null)]
    name: Option<String>,
    /// What it is for.
    #[property(update_allowed, unset = "")]
    description: Option<String>,
    /// Its host name or address.
    #[property(update_allowed, unset = null)]
    server: Option<String>,
    /// The address of the name server that knows it.
    #[property(update_allowed, unset = null)]
    dns_ip: Option<String>,
    /// Its domain.
    #[property(update_allowed, unset = null)]
    domain: Option<String>,
    /// The user that Manila logs in to it as.
    #[property(update_allowed, unset = null)]
    user: Option<String>,
    /// That user's password.
    #[property(update_allowed, unset = null, sensitive)]
    password: Option<String>,
}

#[derive(Attributes)]
struct ServiceAttributes {
    /// All that Manila says of it, but for the password.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for SecurityService {
    const NAME: &str = "OS::Manila::SecurityService";
    const KIND: Kind = SECURITY_SERVICE;
    type Attributes = ServiceAttributes;

    fn attribute(&self, name: &str) -> Result<Value> {
        let mut body = rest::attribute::<Self>(name)?;
        body.as_object_mut().map(|fields| fields.shift_remove("password"));
        Ok(body)
    }
}
