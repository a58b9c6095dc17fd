//! `AWS::S3::Bucket`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};

const SERVICE: &str = "object-store";

/// Only an adopted bucket is in the ledger: it has no marker in its name.
const ADOPTED: Kind = Kind::new("container", SERVICE, "").deleted_at_once();

const NOT_IN_A_NAME: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
/// How the headers that it keeps begin, and the property that each stands for.
const OWN: [(&str, &str); 4] = [
    ("x-container-read", "AccessControl"),
    ("x-container-write", "AccessControl"),
    ("x-container-meta-web-", "WebsiteConfiguration"),
    ("x-container-meta-s3-tag-", "Tags"),
];

/// A container in Swift. One that holds objects cannot be deleted.
#[derive(Properties)]
#[property(rename_all = "PascalCase")]
struct Bucket {
    /// Who may use it beside its project: with `PublicRead` anyone may read it, and with `PublicReadWrite` any user of the cloud may write too. The others open it to nobody else.
    #[property(one_of = [
        "Private", "PublicRead", "PublicReadWrite", "AuthenticatedRead", "BucketOwnerRead",
        "BucketOwnerFullControl"
    ])]
    #[property(update_allowed)]
    access_control: Option<String>,
    /// Its tags. Swift keeps them in headers, so what those cannot hold is percent-encoded, in a name with `--` for `%`.
    #[property(update_allowed)]
    tags: Vec<Tag>,
    /// What Swift serves to a browser.
    #[property(update_allowed)]
    website_configuration: Option<Website>,
}

/// One of them.
#[derive(Properties)]
#[property(rename_all = "PascalCase")]
struct Tag {
    /// Its name.
    key: String,
    /// Its value.
    value: String,
}

/// Its parts.
#[derive(Properties)]
#[property(rename_all = "PascalCase")]
struct Website {
    /// The object for a folder.
    index_document: Option<String>,
    /// The end of the name of the object for an error.
    error_document: Option<String>,
}

#[derive(Attributes)]
struct BucketAttributes {
    /// Swift's host name.
    #[attribute(rename = "DomainName")]
    domain_name: String,
    /// Its URL.
    #[attribute(rename = "WebsiteURL")]
    website_url: String,
}

type Headers = std::collections::BTreeMap<String, String>;

fn live() -> Result<Option<Headers>> {
    let request = ADOPTED.physical()?.request(Method::Head, "");
    let is_own =
        |(name, _): &(String, String)| OWN.iter().any(|(start, _)| name.starts_with(start));
    match request.send()? {
        answer if answer.is_success() => {
            Ok(Some(answer.headers.into_iter().filter(is_own).collect()))
        }
        answer if answer.status == 404 => Ok(None),
        answer => Err(request.refusal(&answer)),
    }
}

fn outcome(name: &str) -> Result<Outcome> {
    let root = cloud::service(SERVICE)?.and_then(|service| service.url).unwrap_or_default();
    let authority = root.split('/').nth(2).unwrap_or_default();
    Ok(Outcome::new()
        .attribute("DomainName", authority.rsplit_once(':').map_or(authority, |(host, _)| host))
        .attribute("WebsiteURL", format!("{root}/{name}")))
}

impl Bucket {
    /// Gives its headers to a container that has these now.
    fn put(&self, live: Headers) -> Result<Outcome> {
        let (wanted, bucket) = (self.headers(), ADOPTED.physical()?);
        let stale = live.into_keys().filter(|name| !wanted.contains_key(name));
        let request = stale.fold(bucket.request(Method::Put, ""), |it, name| it.header(&name, ""));
        wanted.iter().fold(request, |it, (name, value)| it.header(name, value)).repeatable()?;
        outcome(bucket.id())
    }

    /// As Swift gives them back: in small letters, and none that is empty.
    fn headers(&self) -> Headers {
        let (read, write) = match self.access_control.as_deref() {
            Some("PublicRead") => (".r:*".to_owned(), ""),
            Some("PublicReadWrite") => (".r:*".to_owned(), "*:*"),
            Some("AuthenticatedRead") => (format!("{}:*", context::project_id()), ""),
            _ => (String::new(), ""),
        };
        let site = self.website_configuration.to_value();
        let fixed = [
            ("read", &*read),
            ("write", write),
            ("meta-web-index", site.text("IndexDocument")),
            ("meta-web-error", site.text("ErrorDocument")),
        ];
        let tag =
            |tag: &Tag| format!("meta-s3-tag-{}", utf8_percent_encode(&tag.key, NOT_IN_A_NAME));
        let tags = self.tags.iter().map(|it| (tag(it), &*it.value));
        let all = fixed.into_iter().map(|(name, value)| (name.to_owned(), value)).chain(tags);
        let header = |name: String| {
            format!("x-container-{}", name.to_lowercase().replace('_', "-").replace('%', "--"))
        };
        all.filter(|(_, value)| !value.is_empty())
            .map(|(name, value)| {
                (header(name), utf8_percent_encode(value.trim(), CONTROLS).to_string())
            })
            .collect()
    }
}

#[resource]
impl Resource for Bucket {
    const NAME: &str = "AWS::S3::Bucket";
    const HOLDS_DATA: bool = true;
    const CAPABILITIES: &[Capability] = &[ADOPTED
        .allow("HEAD PUT DELETE", "/{marked|ref|own:container}")
        .headers(&["X-Container-Read", "X-Container-Write", "X-Container-Meta-*"])];
    type Attributes = BucketAttributes;

    fn create(&self) -> Result<Outcome> {
        let name = String::from_iter(
            context::resource_name().chars().filter(char::is_ascii_alphanumeric).take(48),
        );
        context::set_physical_id(&format!("{name}-{}", cloud::marker("bucket")))?;
        self.put(Headers::new())
    }

    /// A PUT would pass a new, empty container for one that has been deleted.
    fn update(&self, _: &Self) -> Result<Outcome> {
        self.put(live()?.ok_or_else(|| Error::not_found("the bucket has been deleted"))?)
    }

    fn effects(&self, _: &Plan) -> Result<Effects> {
        Ok(Effects::contained())
    }

    fn observe(&self) -> Result<Observation> {
        let Some(live) = live()? else { return Ok(Observation::gone()) };
        let wanted = self.headers();
        let differs = |start: &str| {
            let mut names = live.keys().chain(wanted.keys()).filter(|name| name.starts_with(start));
            names.any(|name| live.get(name) != wanted.get(name))
        };
        let text = |name: &str| live.get(&format!("x-container-{name}")).map(String::as_str);
        let tag = |(name, value): (&String, &String)| {
            Some(json!({"Key": name.strip_prefix("x-container-meta-s3-tag-")?, "Value": value}))
        };
        let seen = json!({
            "AccessControl": format!("read: {}, write: {}", text("read").unwrap_or("none"), text("write").unwrap_or("none")),
            "WebsiteConfiguration": {"IndexDocument": text("meta-web-index"), "ErrorDocument": text("meta-web-error")},
            "Tags": Value::from_iter(live.iter().filter_map(tag)),
        });
        let drifted = OWN.iter().filter(|(start, _)| differs(start));
        Ok(drifted
            .fold(Observation::present(), |all, (_, name)| all.property(name, seen[name].clone())))
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        context::set_physical_id(&existing.id)?;
        live()?
            .ok_or_else(|| Error::not_found(format!("no container is named {}", existing.id)))?;
        if !existing.external {
            ADOPTED.at(&existing.id).claim()?;
        }
        outcome(&existing.id)
    }

    fn delete(&self) -> Result<()> {
        let Some(name) = context::physical_id() else { return Ok(()) };
        let deleted = waiting::once(ADOPTED.at(&name).request(Method::Delete, "")).remove();
        if deleted.as_ref().is_err_and(|error| error.status() == Some(409)) {
            return Err(Error::failed(format!("the bucket {name} is not empty")));
        }
        deleted.and_then(|()| ADOPTED.owned().iter().try_for_each(Handle::release))
    }
}
