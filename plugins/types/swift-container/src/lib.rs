//! `OS::Swift::Container`.

use cresset_sdk::cloud::{Path, Response};
use cresset_sdk::prelude::*;

const SERVICE: &str = "object-store";

/// Tells a container that this resource made from one that had the name before.
const OWNER: &str = "x-container-meta-cresset-owner";
const READ: &str = "X-Container-Read";
const WRITE: &str = "X-Container-Write";
const CONTAINER_META: &str = "X-Container-Meta";
const ACCOUNT_META: &str = "X-Account-Meta";

/// Only an adopted container is in the ledger: it has no marker in its name.
const ADOPTED: Kind = Kind::new("container", SERVICE, "").deleted_at_once();

/// A container for objects in Swift.
#[derive(Properties)]
struct Container {
    /// Its name, which no container may have yet. The default is a generated one.
    name: Option<String>,
    /// Who may read it, as a Swift access control list.
    #[property(rename = "X-Container-Read")]
    read: Option<String>,
    /// Who may write to it, as a Swift access control list.
    #[property(rename = "X-Container-Write")]
    write: Option<String>,
    /// Its metadata.
    #[property(rename = "X-Container-Meta", default = {})]
    container_meta: Object,
    /// Metadata to set on the project's account. It stays when the container goes.
    #[property(rename = "X-Account-Meta", default = {})]
    account_meta: Object,
    /// Its objects are deleted with it. Otherwise one that holds objects cannot be deleted.
    #[property(rename = "PurgeOnDelete", default = false)]
    purge_on_delete: bool,
}

#[derive(Attributes)]
struct ContainerAttributes {
    /// Swift's host name.
    #[attribute(rename = "DomainName")]
    domain_name: String,
    /// The container's URL.
    #[attribute(rename = "WebsiteURL")]
    website_url: String,
    /// The account's URL.
    #[attribute(rename = "RootURL")]
    root_url: String,
    /// How many objects it holds, as Swift's text.
    #[attribute(live, rename = "ObjectCount", type = "integer")]
    object_count: Value,
    /// How many bytes they take, as Swift's text.
    #[attribute(live, rename = "BytesUsed", type = "integer")]
    bytes_used: Value,
    /// Its headers.
    #[attribute(live, rename = "HeadContainer")]
    head_container: Object,
    /// Its headers.
    #[attribute(live)]
    show: Object,
}

fn request(method: Method, container: &str) -> Request {
    Request::new(SERVICE, method, path!("/{}", container))
}

fn head(container: &str) -> Result<Option<Response>> {
    let request = request(Method::Head, container);
    match request.send()? {
        response if response.is_success() => Ok(Some(response)),
        response if response.status == 404 => Ok(None),
        response => Err(request.refusal(&response)),
    }
}

fn is_own(container: &Response) -> bool {
    container.header(OWNER) == Some(&cloud::marker("container")) || !ADOPTED.owned().is_empty()
}

/// Adds the headers that set `new`, and that clear what only `old` has.
fn with_metadata(request: Request, prefix: &str, old: &Object, new: &Object) -> Request {
    let cleared = old.keys().filter(|key| !new.contains_key(*key)).map(|key| (key, String::new()));
    let headers = cleared.chain(new.iter().map(|(key, value)| (key, python::str(value))));
    headers
        .fold(request, |request, (key, value)| request.header(&format!("{prefix}-{key}"), &value))
}

fn outcome(container: &str) -> Result<Outcome> {
    let root = cloud::service(SERVICE)?.and_then(|service| service.url).unwrap_or_default();
    let authority = root.split('/').nth(2).unwrap_or_default();
    Ok(Outcome::new()
        .attribute("DomainName", authority.rsplit_once(':').map_or(authority, |(host, _)| host))
        .attribute("WebsiteURL", format!("{root}/{container}"))
        .attribute("RootURL", root))
}

impl Container {
    /// Makes the container, or gives one that exists these settings.
    fn put(&self, container: &str, old: Option<&Self>) -> Result<Outcome> {
        let none = Object::new();
        let mut put = request(Method::Put, container).header(OWNER, &cloud::marker("container"));
        for (header, value) in [(READ, &self.read), (WRITE, &self.write)] {
            put = put.header(header, value.as_deref().unwrap_or_default());
        }
        with_metadata(
            put,
            CONTAINER_META,
            old.map_or(&none, |old| &old.container_meta),
            &self.container_meta,
        )
        .repeatable()?;
        if !self.account_meta.is_empty() {
            let post = Request::new(SERVICE, Method::Post, path!("/"));
            with_metadata(post, ACCOUNT_META, &none, &self.account_meta).repeatable()?;
        }
        outcome(container)
    }

    fn empty(&self, container: &str) -> Result<()> {
        let mut last = String::new();
        loop {
            let list =
                request(Method::Get, container).query("format", "json").query("limit", "1000");
            let page = list.query("marker", &last).fetch()?.unwrap_or_default();
            let Some(end) = page.items("").last() else { return Ok(()) };
            if !self.purge_on_delete {
                return Err(Error::failed(format!(
                    "container {container} holds objects, and PurgeOnDelete is false"
                )));
            }
            for object in page.items("") {
                let path = object.text("name").split('/').fold(path!("/{}", container), Path::join);
                Request::new(SERVICE, Method::Delete, path).remove()?;
            }
            end.text("name").clone_into(&mut last);
        }
    }
}

#[resource]
impl Resource for Container {
    const NAME: &str = "OS::Swift::Container";
    const HOLDS_DATA: bool = true;
    const CAPABILITIES: &[Capability] = &[
        ADOPTED.allow("GET HEAD PUT DELETE", "/{marked|ref|own:container}").headers(&[
            READ,
            WRITE,
            "X-Container-Meta-*",
        ]),
        Capability::route(SERVICE, "POST", "/").headers(&["X-Account-Meta-*"]),
        ADOPTED.allow("DELETE", "/{marked|ref|own:container}/**"),
    ];
    type Attributes = ContainerAttributes;

    fn create(&self) -> Result<Outcome> {
        let generated = || {
            let name: String = context::resource_name().chars().take(48).collect();
            format!("{name}-{}", cloud::marker("container"))
        };
        let container = self.name.clone().filter(|name| !name.is_empty()).unwrap_or_else(generated);
        if let Some(existing) = head(&container)?
            && !is_own(&existing)
        {
            return Err(Error::invalid(format!(
                "a container named {container} exists already: use it with external_id"
            )));
        }
        context::set_physical_id(&container)?;
        self.put(&container, None)
    }

    /// A replacement of the same name would be the same container, and then be deleted.
    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let keeps_its_name =
            self.name.as_ref().is_some_and(|name| !name.is_empty()) && !plan.changes("name");
        let in_place =
            Verdict::new(Change::InPlace).property(plan.changed().first().unwrap_or(&"name"));
        Ok(if keeps_its_name { in_place } else { plan.proposal.clone() })
    }

    fn update(&self, old: &Self) -> Result<Outcome> {
        self.put(&context::require_physical_id()?, Some(old))
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        head(&existing.id)?
            .ok_or_else(|| Error::not_found(format!("no container is named {}", existing.id)))?;
        if !existing.external {
            ADOPTED.at(&existing.id).claim()?;
        }
        outcome(&existing.id)
    }

    fn observe(&self) -> Result<Observation> {
        let Some(container) = head(&context::require_physical_id()?)? else {
            return Ok(Observation::gone());
        };
        let live = |(key, wanted): (&String, &Value)| {
            let value = container.header(&format!("{CONTAINER_META}-{key}"))?;
            Some((
                key.clone(),
                if value == python::str(wanted) { wanted.clone() } else { value.into() },
            ))
        };
        let acl = |header, wanted: &Option<String>| {
            container.header(header).or(wanted.as_ref().map(|_| ""))
        };
        Ok(Observation::present()
            .property(READ, acl(READ, &self.read))
            .property(WRITE, acl(WRITE, &self.write))
            .property(
                CONTAINER_META,
                self.container_meta.iter().filter_map(live).collect::<Object>(),
            ))
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        let Some(container) = head(&context::require_physical_id()?)? else {
            return Ok(Value::Null);
        };
        Ok(match name {
            "ObjectCount" => container.header("x-container-object-count").into(),
            "BytesUsed" => container.header("x-container-bytes-used").into(),
            _ => container.headers.into_iter().filter(|(name, _)| name != OWNER).collect(),
        })
    }

    fn delete(&self) -> Result<()> {
        let Some(container) = context::physical_id() else { return Ok(()) };
        if head(&container)?.is_some_and(|existing| is_own(&existing)) {
            self.empty(&container)?;
            request(Method::Delete, &container).remove()?;
        }
        ADOPTED.owned().iter().try_for_each(Handle::release)
    }
}
