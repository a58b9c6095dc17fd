//! From a request to its service: the path, the token, the microversion and the error shape.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use crate::state::Db;
use crate::wire::{Answer, Call, Caller, Refusal, Reply, Request};
use crate::{Release, Settings, cinder, glance, ids, keystone, neutron, nova, plain, swift, zaqar};

/// The root of Nova's old API, which takes no notice of a microversion.
const OLD_COMPUTE: &str = "v2";

/// Where this process serves the cloud, and what it adds to the catalog.
pub(crate) struct Site<'a> {
    pub origin: &'a str,
    pub endpoints: &'a BTreeMap<String, String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Service {
    Identity,
    Compute,
    Network,
    Volume,
    Image,
    ObjectStore,
    Messaging,
    LoadBalancer,
    Dns,
    Alarming,
    KeyManager,
    Share,
    Workflow,
    Reservation,
    BareMetal,
    Clusters,
    Database,
    Container,
    Example,
}

use Service::*;

impl Service {
    pub fn at(path: &str) -> Option<Self> {
        let name = path.split('/').nth(1)?;
        [
            Identity,
            Compute,
            Network,
            Volume,
            Image,
            ObjectStore,
            Messaging,
            LoadBalancer,
            Dns,
            Alarming,
            KeyManager,
            Share,
            Workflow,
            Reservation,
            BareMetal,
            Clusters,
            Database,
            Container,
            Example,
        ]
        .into_iter()
        .find(|one| one.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Identity => "identity",
            Compute => "compute",
            Network => "network",
            Volume => "volume",
            Image => "image",
            ObjectStore => "object-store",
            Messaging => "messaging",
            LoadBalancer => "load-balancer",
            Dns => "dns",
            Alarming => "alarming",
            KeyManager => "key-manager",
            Share => "shared-file-system",
            Workflow => "workflow",
            Reservation => "reservation",
            BareMetal => "baremetal",
            Clusters => "container-infra",
            Database => "database",
            Container => "container",
            Example => "example",
        }
    }

    /// The path segment of the one major version that is served.
    fn root(self) -> &'static str {
        match self {
            Identity | Volume => "v3",
            Compute => "v2.1",
            Network => "v2.0",
            Image | Messaging | LoadBalancer | Dns | Alarming | Share | Workflow => "v2",
            ObjectStore | KeyManager | Reservation | BareMetal | Clusters | Container | Example => {
                "v1"
            }
            Database => "v1.0",
        }
    }

    /// The major number, and the range of minor numbers.
    fn microversions(self, release: Release) -> Option<(u16, RangeInclusive<u16>)> {
        let (nova, cinder) = release.newest();
        match self {
            Compute => Some((2, 1..=nova)),
            Volume => Some((3, 0..=cinder)),
            Share => Some((2, 0..=45)),
            _ => None,
        }
    }

    /// `admitted` is whose token the request had when it arrived, if it has been held up since.
    pub fn answer(
        self,
        db: &mut Db,
        site: &Site,
        request: &Request,
        doom: Option<String>,
        admitted: Option<Caller>,
    ) -> Reply {
        let release = Settings::of(db).release;
        let version = self.microversion(request, release);
        let answer = db.attempt(|db| {
            let call = Call {
                request,
                caller: Caller::default(),
                version: version.clone()?,
                origin: site.origin,
                doom,
            };
            self.admit(db, site, call, admitted)
        });
        let mut reply = answer.unwrap_or_else(|refusal| self.refuse(&refusal));
        if let (Some((major, _)), Ok(minor)) = (self.microversions(release), version) {
            reply =
                reply.header("openstack-api-version", format!("{} {major}.{minor}", self.name()));
        }
        reply.header("x-openstack-request-id", format!("req-{}", ids::uuid()))
    }

    fn admit(self, db: &mut Db, site: &Site, mut call: Call, admitted: Option<Caller>) -> Answer {
        let segments = segments(&call.path, self == ObjectStore);
        let segments: Vec<&str> = segments.iter().map(String::as_str).collect();
        let release = Settings::of(db).release;
        let path = match segments.as_slice() {
            [] => return self.versions(site.origin, release),
            [OLD_COMPUTE] if self == Compute => return Ok(old_compute_version()),
            [OLD_COMPUTE, path @ ..] if self == Compute => path,
            ["info"] if self == ObjectStore => return Ok(swift::info()),
            [root] if *root == self.root() => return self.version(site.origin, release),
            [root, path @ ..] if *root == self.root() => path,
            _ => return Err(Refusal::no_route()),
        };
        call.caller = match self {
            Identity => return keystone::route(db, site, call, path),
            ObjectStore if swift::is_temp_url(&call) => swift::temp_url_caller(db, &call, path)?,
            Messaging if zaqar::is_signed(&call) => zaqar::signed_caller(db, &call)?,
            _ => admitted.map_or_else(|| keystone::project_caller(db, &call), Ok)?,
        };
        self.route(db, &call, path)
    }

    /// Handles a call whose caller is known. `path` is what follows the version.
    pub fn route(self, db: &mut Db, call: &Call, path: &[&str]) -> Answer {
        if !call.caller.has_role(if call.is_read() { "reader" } else { "member" }) {
            return Err(Refusal::policy(&format!("{} {}", call.method, call.path)));
        }
        match self {
            Identity => Err(Refusal::no_route()),
            Compute => nova::route(db, call, without_project(call, path)?),
            Network => neutron::route(db, call, path),
            Volume => cinder::route(db, call, without_project(call, path)?),
            Image => glance::route(db, call, path),
            ObjectStore => swift::route(db, call, path),
            Messaging => zaqar::route(db, call, path),
            LoadBalancer => plain::octavia::route(db, call, path),
            Alarming => plain::aodh::route(db, call, path),
            KeyManager => plain::barbican::route(db, call, path),
            Share => plain::manila::route(db, call, without_project(call, path)?),
            Workflow => plain::mistral::route(db, call, path),
            BareMetal => plain::ironic::route(db, call, path),
            Clusters => plain::magnum::route(db, call, path),
            Database => plain::trove::route(db, call, without_project(call, path)?),
            Container => plain::zun::route(db, call, path),
            Dns | Reservation | Example => plain::route(db, call, self, path),
        }
    }

    fn microversion(self, request: &Request, release: Release) -> Result<u16, Refusal> {
        let Some((major, minors)) = self.microversions(release) else { return Ok(0) };
        if self == Compute && request.path.split('/').nth(2) == Some(OLD_COMPUTE) {
            return Ok(*minors.start());
        }
        // Manila reads only a header of its own.
        let header = request.header("openstack-api-version").filter(|_| self != Share);
        let mine = |entry: &'_ str| Some(entry.trim().strip_prefix(self.name())?.trim().to_owned());
        let legacy = || match self {
            Compute => request.header("x-openstack-nova-api-version").map(str::to_owned),
            Share => request.header("x-openstack-manila-api-version").map(str::to_owned),
            _ => None,
        };
        let asked = match header.and_then(|header| header.split(',').find_map(mine)).or_else(legacy)
        {
            Some(asked) if asked == "latest" => return Ok(*minors.end()),
            Some(asked) => asked,
            None if header.is_some() && self == Volume => {
                return Err(Refusal::bad_request(
                    "OpenStack-API-Version names no version of the volume service.",
                ));
            }
            None => return Ok(*minors.start()),
        };
        match asked
            .split_once('.')
            .map(|(first, second)| (first.parse::<u16>(), second.parse::<u16>()))
        {
            Some((Ok(first), Ok(minor))) if first == major && minors.contains(&minor) => Ok(minor),
            Some((Ok(_), Ok(_))) => {
                let range = format!(
                    "Minimum is {major}.{} and maximum is {major}.{}",
                    minors.start(),
                    minors.end()
                );
                Err(Refusal::new(
                    406,
                    format!("Version {asked} is not supported by the API. {range}."),
                ))
            }
            _ => Err(Refusal::bad_request(format!(
                "The API version {asked} is not of the form MAJOR.MINOR."
            ))),
        }
    }

    fn describe(self, origin: &str, release: Release) -> Value {
        let (id, status) = match self {
            Identity => ("v3.14", "stable"),
            Volume => ("v3.0", "CURRENT"),
            Image => ("v2.18", "CURRENT"),
            Messaging => ("2", "CURRENT"),
            _ => (self.root(), "CURRENT"),
        };
        let href = format!("{origin}/{}/{}/", self.name(), self.root());
        let mut version =
            json!({"id": id, "status": status, "links": [{"rel": "self", "href": href}]});
        if let Some((major, minors)) = self.microversions(release) {
            version["min_version"] = format!("{major}.{}", minors.start()).into();
            version["version"] = format!("{major}.{}", minors.end()).into();
        }
        version
    }

    fn versions(self, origin: &str, release: Release) -> Answer {
        let versions = json!([self.describe(origin, release)]);
        match self {
            Identity | Dns | Alarming | KeyManager => {
                Ok(Reply::wrapped(300, "versions", json!({"values": versions})))
            }
            Compute | Network | LoadBalancer | Workflow | Reservation | BareMetal | Clusters
            | Database | Container => Ok(Reply::wrapped(200, "versions", versions)),
            Volume | Image | Messaging | Share => Ok(Reply::wrapped(300, "versions", versions)),
            ObjectStore | Example => Err(Refusal::no_route()),
        }
    }

    fn version(self, origin: &str, release: Release) -> Answer {
        match self {
            Identity | Compute => {
                Ok(Reply::wrapped(200, "version", self.describe(origin, release)))
            }
            Volume | Share => {
                Ok(Reply::wrapped(200, "versions", vec![self.describe(origin, release)]))
            }
            _ => Err(Refusal::no_route()),
        }
    }

    /// The error in this service's shape. Most leave a 401 to Keystone's middleware.
    pub fn refuse(self, refusal: &Refusal) -> Reply {
        let (code, title, message) = (refusal.status, refusal.title(), &refusal.message);
        let body = match self {
            ObjectStore => {
                let page = format!("<html><h1>{title}</h1><p>{}</p></html>", escape(message));
                return Reply::bytes(code, "text/html; charset=UTF-8", page.into_bytes());
            }
            Compute | Volume | Share | Database if code != 401 => {
                json!({fault_name(code): {"code": code, "message": message}})
            }
            Network if code != 401 => {
                let kind = refusal
                    .kind
                    .clone()
                    .unwrap_or_else(|| format!("HTTP{}", title.replace(' ', "")));
                json!({"NeutronError": {"type": kind, "message": message, "detail": ""}})
            }
            Image => {
                let message = format!("{}<br /><br />\n\n\n", escape(message));
                json!({"message": message, "code": format!("{code} {title}"), "title": title})
            }
            LoadBalancer | Workflow if code != 401 => {
                json!({"faultcode": if code < 500 { "Client" } else { "Server" }, "faultstring": message, "debuginfo": null})
            }
            Alarming if code != 401 => json!({"error_message": {"faultstring": message}}),
            KeyManager if code != 401 => {
                json!({"code": code, "title": title, "description": message})
            }
            Dns if code != 401 => {
                let kind =
                    refusal.kind.clone().unwrap_or_else(|| title.to_lowercase().replace(' ', "_"));
                json!({"code": code, "type": kind, "message": message})
            }
            Clusters | Container if code != 401 => {
                json!({"errors": [{"status": code, "detail": message}]})
            }
            Reservation | BareMetal if code != 401 => json!({"error_message": message}),
            Messaging if code != 401 => json!({"title": title, "description": message}),
            _ => json!({"error": {"code": code, "title": title, "message": message}}),
        };
        Reply::json(code, &body)
    }
}

fn old_compute_version() -> Reply {
    let version = json!({"id": "v2.0", "status": "SUPPORTED", "min_version": "", "version": ""});
    Reply::wrapped(200, "version", version)
}

/// The decoded segments after the service's name. Only in an object's name is a last slash kept.
fn segments(path: &str, keep_last_slash: bool) -> Vec<String> {
    let path = if keep_last_slash { path } else { path.trim_end_matches('/') };
    path.split('/')
        .skip(2)
        .map(|segment| percent_decode_str(segment).decode_utf8_lossy().into_owned())
        .collect()
}

/// Nova and Cinder take the project's id before the rest of the path, or not.
fn without_project<'a>(call: &Call, path: &'a [&'a str]) -> Result<&'a [&'a str], Refusal> {
    match path {
        [project, rest @ ..] if *project == call.caller.project => Ok(rest),
        [project, ..] if uuid::Uuid::try_parse(project).is_ok() => {
            Err(Refusal::bad_request("Malformed request URL: its project is not the token's."))
        }
        _ => Ok(path),
    }
}

fn fault_name(status: u16) -> &'static str {
    match status {
        400 => "badRequest",
        403 => "forbidden",
        404 => "itemNotFound",
        405 => "badMethod",
        409 => "conflictingRequest",
        413 | 429 => "overLimit",
        415 => "badMediaType",
        501 => "notImplemented",
        503 => "serviceUnavailable",
        _ => "computeFault",
    }
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
