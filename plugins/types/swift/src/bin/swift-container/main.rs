//! `OS::Swift::Container`.

#![cfg_attr(not(test), no_main)]

mod metadata;

use cresset_sdk::cloud::Response;
use cresset_sdk::prelude::*;
use planning::Edits;
use transport::swift::object_path;

const SERVICE: &str = "object-store";

/// Tells a container that this resource made from one that had the name before.
const OWNER: &str = "x-container-meta-cresset-owner";
/// Follows the marker of a resource that has let go of its container.
const FREE: &str = "-free";
/// Private data: the container was another resource's, and the create has not finished.
const ON_TRIAL: &str = "on_trial";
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

fn read(container: &str) -> Result<Option<Response>> {
    head(&request(Method::Head, container))
}

fn head(request: &Request) -> Result<Option<Response>> {
    match request.send()? {
        response if response.is_success() => Ok(Some(response)),
        response if response.status == 404 => Ok(None),
        response => Err(request.refusal(&response)),
    }
}

/// Whether the resource has made the container or taken it over, and no other has since.
fn is_own(container: &Response) -> bool {
    let is_marked = container.header(OWNER).is_some_and(|it| it.starts_with(&marker()));
    is_marked || (!ADOPTED.owned().is_empty() && claims::yielded().is_empty())
}

fn marker() -> String {
    cloud::marker("container")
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
    /// Makes the container, or gives one that exists these settings in place of the old.
    fn put(&self, container: &str, old_meta: &Object, old_account: &Object) -> Result<Outcome> {
        let mut put = request(Method::Put, container).header(OWNER, &marker());
        for (header, value) in [(READ, &self.read), (WRITE, &self.write)] {
            put = put.header(header, value.as_deref().unwrap_or_default());
        }
        metadata::set(put, CONTAINER_META, old_meta, &self.container_meta).repeatable()?;
        if !self.account_meta.is_empty() || !old_account.is_empty() {
            let post = Request::new(SERVICE, Method::Post, path!("/"));
            metadata::set(post, ACCOUNT_META, old_account, &self.account_meta).repeatable()?;
        }
        outcome(container)
    }

    /// Makes the container, or takes over one that another resource has handed over.
    fn establish(&self, container: &str, existing: Option<Response>) -> Result<Outcome> {
        let none = Object::new();
        let found = existing.map(|it| metadata::live(&it, CONTAINER_META, &none));
        self.put(container, &found.unwrap_or_default(), &none)
    }

    /// The account is shared, so only the keys that the template gives are compared.
    fn live_account_meta(&self) -> Result<Object> {
        if self.account_meta.is_empty() {
            return Ok(Object::new());
        }
        let live = head(&Request::new(SERVICE, Method::Head, path!("/")))?
            .map(|it| metadata::live(&it, ACCOUNT_META, &self.account_meta));
        let mut live = live.unwrap_or_default();
        live.retain(|key, _| self.account_meta.contains_key(key));
        Ok(live)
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
            if last.is_empty() {
                context::progress(&format!("deleting the objects in container {container}"));
            }
            for object in page.items("") {
                let path = object_path(container, object.text("name"));
                Request::new(SERVICE, Method::Delete, path).remove()?;
            }
            end.text("name").clone_into(&mut last);
        }
    }
}

#[resource]
impl Resource for Container {
    const NAME: &str = "OS::Swift::Container";
    const NAMED_BY: &str = "name";
    const HOLDS_DATA: bool = true;
    const CAPABILITIES: &[Capability] = &[
        ADOPTED.allow("GET HEAD PUT DELETE", "/{marked|ref|own:container}").headers(&[
            READ,
            WRITE,
            "X-Container-Meta-*",
        ]),
        Capability::route(SERVICE, "POST", "/").headers(&["X-Account-Meta-*"]),
        Capability::route(SERVICE, "HEAD", "/"),
        ADOPTED.allow("DELETE", "/{marked|ref|own:container}/**"),
    ];
    type Attributes = ContainerAttributes;

    fn create(&self) -> Result<Outcome> {
        let generated = || {
            let name: String = context::resource_name().chars().take(48).collect();
            format!("{name}-{}", marker())
        };
        let container = self.name.clone().filter(|name| !name.is_empty()).unwrap_or_else(generated);
        let existing = read(&container)?;
        let foreign = existing.as_ref().filter(|it| !is_own(it));
        let is_free = |it: &Response| it.header(OWNER).is_some_and(|owner| owner.ends_with(FREE));
        if foreign.is_some_and(|it| !is_free(it)) && claims::inherited().is_empty() {
            return Err(Error::invalid(format!(
                "a container named {container} exists already: use it with external_id"
            )));
        }
        context::set_data(ON_TRIAL, foreign.map(|_| true))?;
        context::set_physical_id(&container)?;
        let outcome = self.establish(&container, existing)?;
        context::set_data(ON_TRIAL, Value::Null).map(|()| outcome)
    }

    /// Only another name calls for another container, which would lack the objects.
    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let mut edits = Edits::of(plan);
        edits.ignore_if("name", |_, new| Ok(new.as_str() == context::physical_id().as_deref()))?;
        let can_be_another = !plan.new.is_given("name") && context::health() == Health::Marked;
        if edits.has("name") || can_be_another {
            return Ok(plan.proposal.clone());
        }
        let in_place = Verdict::new(Change::InPlace);
        Ok(plan.changed().first().map_or(in_place.clone(), |name| in_place.property(name)))
    }

    fn effects(&self, _: &Plan) -> Result<Effects> {
        Ok(Effects::contained().changing(&["HeadContainer", "show"]))
    }

    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        let name = if held { context::physical_id() } else { draft.known("name")? };
        let claim = |name: String| Claim::new(format!("swift:container:{name}"), "held").whole();
        Ok(Vec::from_iter(name.filter(|name| !name.is_empty()).map(claim)))
    }

    fn update(&self, old: &Self) -> Result<Outcome> {
        self.put(&context::require_physical_id()?, &old.container_meta, &old.account_meta)
    }

    /// Without this, the host could free the name only by deleting the container.
    fn prepare_replace(&self) -> Result<()> {
        let container = context::require_physical_id()?;
        if read(&container)?.is_some_and(|existing| is_own(&existing)) {
            request(Method::Put, &container).header(OWNER, &(marker() + FREE)).repeatable()?;
        }
        Ok(())
    }

    fn undo_replace(&self) -> Result<()> {
        let container = context::require_physical_id()?;
        self.establish(&container, read(&container)?).map(drop)
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        read(&existing.id)?
            .ok_or_else(|| Error::not_found(format!("no container is named {}", existing.id)))?;
        if !existing.external {
            ADOPTED.at(&existing.id).claim()?;
        }
        outcome(&existing.id)
    }

    fn observe(&self) -> Result<Observation> {
        let Some(container) = read(&context::require_physical_id()?)? else {
            return Ok(Observation::gone());
        };
        let live = metadata::live(&container, CONTAINER_META, &self.container_meta);
        let acl = |header, wanted: &Option<String>| {
            container.header(header).or(wanted.as_ref().map(|_| ""))
        };
        Ok(Observation::present()
            .property(READ, acl(READ, &self.read))
            .property(WRITE, acl(WRITE, &self.write))
            .property(CONTAINER_META, live)
            .property(ACCOUNT_META, self.live_account_meta()?))
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        let Some(container) = read(&context::require_physical_id()?)? else {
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
        // The objects in a container that a failed create took over are its last holder's.
        let is_on_trial = context::data::<Option<bool>>(ON_TRIAL)?.is_some();
        if !is_on_trial && read(&container)?.is_some_and(|existing| is_own(&existing)) {
            self.empty(&container)?;
            waiting::remove(request(Method::Delete, &container), waiting::DELETE_PATIENCE)?;
        }
        ADOPTED.owned().iter().try_for_each(Handle::release)
    }
}
