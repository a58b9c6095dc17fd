//! The roles and the groups that users and groups have. Each is a link in Keystone, which a resource
//! takes away only if it has made it.

mod assignment;

use cresset_sdk::prelude::*;
use cresset_sdk::rest::references;
use holdings::Entry;
use keystone::{DOMAIN, GROUP, PROJECT, ROLE, SERVICE};

/// What it takes to turn the names in a list of [`Role`] into ids.
pub const TO_FIND_ROLES: Capability =
    Capability::all(&[ROLE.allow_list(), PROJECT.allow_list(), DOMAIN.allow_list()]);

/// The right to make, read and remove the links at a path.
pub const fn to_link(path: &'static str) -> Capability {
    Capability::route(SERVICE, "GET PUT DELETE", path).privileges(&["identity"])
}

/// A role in a project or in a domain. A name may be followed by its domain: `ops{Default}`.
#[derive(Properties)]
pub struct Role {
    /// The name or id of the role.
    #[property(custom = "keystone.role")]
    role: String,
    /// The name or id of the project. Give this or `domain`.
    #[property(custom = "keystone.project")]
    project: Option<String>,
    /// The name or id of the domain.
    #[property(custom = "keystone.domain")]
    domain: Option<String>,
}

/// Refuses an item of `roles` that has no place, or two.
pub fn validate(draft: &Draft) -> Result<()> {
    let known = draft.items("roles").into_iter().filter(|item| !draft.get(item).is_null());
    known.into_iter().try_for_each(|item| {
        draft.exactly_one(&[&format!("{item}/project"), &format!("{item}/domain")])
    })
}

/// One link.
#[derive(Properties)]
pub struct Link {
    /// Its path: collections and ids, by turns.
    path: Vec<String>,
}

impl Link {
    fn request(&self, method: Method) -> Request {
        let path = self.path.iter().fold(cloud::Path::from(""), |path, part| path.join(part));
        Request::new(SERVICE, method, path)
    }
}

impl Entry for Link {
    fn key(&self) -> String {
        format!("keystone:link:{}", self.path.join("/"))
    }

    fn supports(&self) -> Vec<&str> {
        self.path.iter().skip(1).step_by(2).map(String::as_str).collect()
    }

    fn is_there(&self) -> Result<bool> {
        Ok(self.request(Method::Get).fetch()?.is_some())
    }

    fn add(&self) -> Result<()> {
        self.request(Method::Put).repeatable().map(drop)
    }

    fn remove(&self) -> Result<()> {
        self.request(Method::Delete).remove()
    }
}

type Finder = fn(&Kind, &str) -> Result<Option<String>>;

/// A user or a group, with the properties `roles` and `groups` that say what it is to have.
pub struct Holder<'a> {
    /// `users` or `groups`.
    pub collection: &'static str,
    /// Its id, if that is known.
    pub id: Option<String>,
    /// The properties.
    pub properties: &'a Value,
}

impl Holder<'_> {
    /// The link for an item of a property, if all that it names is found.
    fn link(&self, property: &str, item: &Value, find: Finder) -> Result<Option<Link>> {
        let own = [Some(self.collection.to_owned()), self.id.clone()];
        let part = |word: &str, kind, name| Ok([Some(word.to_owned()), find(kind, name)?]);
        let parts: Result<_> = match (property, item.text("project")) {
            ("groups", _) => part("groups", &GROUP, item.text("")),
            (_, "") => part("domains", &DOMAIN, item.text("domain")),
            (_, project) => part("projects", &PROJECT, project),
        };
        let mut path = [parts?, own].concat();
        if property == "roles" {
            path.extend(part("roles", &ROLE, item.text("role"))?);
        }
        Ok(path.into_iter().collect::<Option<_>>().map(|path| Link { path }))
    }

    fn links(&self, find: Finder) -> Result<Vec<Link>> {
        let mut all = Vec::new();
        for property in ["roles", "groups"] {
            for item in self.properties.items(property) {
                all.extend(self.link(property, item, find)?);
            }
        }
        Ok(all)
    }

    /// The links whose names all lead somewhere. Asking also renews the rights over what they name.
    pub fn known(&self) -> Result<Vec<Link>> {
        self.links(references::id)
    }

    /// Makes the links that are missing, and removes the resource's others.
    pub fn settle(&self) -> Result<()> {
        holdings::settle(&self.links(|kind, name| references::find(kind, name).map(Some))?)
    }

    /// The claims on the links that it has, or is to have.
    pub fn claims(&self, held: bool) -> Result<Vec<Claim>> {
        Ok(holdings::claims(&if held { holdings::held() } else { self.known() }?))
    }

    /// Adds to an observation the items of each property that Keystone has, if it lacks some.
    pub fn observe(&self, mut seen: Observation) -> Result<Observation> {
        for property in ["roles", "groups"] {
            let (wanted, mut present) = (self.properties.items(property), Vec::new());
            for item in wanted {
                let link = self.link(property, item, references::id)?;
                if link.map(|link| link.is_there()).transpose()? == Some(true) {
                    present.push(item.clone());
                }
            }
            if present.len() < wanted.len() {
                seen = seen.property(property, present);
            }
        }
        Ok(seen)
    }
}

/// Removes the links that another resource needs, or whose role, group or place is about to go.
pub fn make_way() -> Result<()> {
    holdings::release::<Link>(|key| claims::at_stake().contains(key))
}
