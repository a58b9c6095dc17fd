//! Glance: images, of which only the records are kept.

mod changes;

use std::collections::BTreeMap;
use std::sync::Arc;

use md5::Md5;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha512};

use crate::ids;
use crate::state::{Db, Record, key};
use crate::time::Time;
use crate::wire::{Answer, Call, Caller, Fields, Paging, Refusal, Reply, parse_flag};

const DEFAULT_PAGE_SIZE: usize = 25;
const NOT_FILTERS: [&str; 6] = ["limit", "marker", "sort", "sort_key", "sort_dir", "member_status"];

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Image {
    pub id: String,
    pub owner: String,
    pub name: Option<String>,
    pub status: String,
    pub visibility: String,
    pub protected: bool,
    pub hidden: bool,
    pub disk_format: Option<String>,
    pub container_format: Option<String>,
    pub min_disk: u64,
    pub min_ram: u64,
    pub size: Option<usize>,
    pub checksum: Option<String>,
    pub hash: Option<String>,
    pub tags: Vec<String>,
    pub properties: BTreeMap<String, String>,
    /// The projects that it is offered to. None ever accepts.
    #[serde(default)]
    pub members: Vec<String>,
    pub created: Time,
    pub updated: Time,
}

impl Record for Image {
    const TABLE: &'static str = "images";

    fn id(&self) -> &str {
        &self.id
    }

    fn keys(&self) -> Vec<String> {
        let mut keys = vec![key("owner", &self.owner), key("visibility", &self.visibility)];
        keys.extend(self.name.iter().map(|name| key("name", name)));
        keys
    }
}

impl Image {
    /// An image that waits for its data.
    pub fn queued(db: &Db, owner: &str) -> Self {
        let (status, visibility) = ("queued".into(), "shared".into());
        Self {
            id: ids::uuid(),
            owner: owner.into(),
            status,
            visibility,
            created: db.now,
            updated: db.now,
            ..Self::default()
        }
    }

    pub fn visible(db: &Db, caller: &Caller, id: &str) -> Result<Arc<Self>, Refusal> {
        let found = db.get::<Self>(id).filter(|image| image.is_visible_to(caller));
        found.ok_or_else(|| Refusal::not_found(format!("No image found with ID {id}")))
    }

    fn is_visible_to(&self, caller: &Caller) -> bool {
        caller.owns(&self.owner) || matches!(self.visibility.as_str(), "public" | "community")
    }

    pub fn is_active(&self) -> bool {
        self.status == "active"
    }

    pub fn store(&mut self, data: &[u8]) {
        self.status = "active".into();
        self.size = Some(data.len());
        self.checksum = Some(hex::encode(Md5::digest(data)));
        self.hash = Some(hex::encode(Sha512::digest(data)));
    }

    fn view(&self) -> Value {
        let mut view = json!(self.properties);
        view.merge(json!({
            "id": self.id,
            "name": self.name,
            "owner": self.owner,
            "status": self.status,
            "visibility": self.visibility,
            "protected": self.protected,
            "os_hidden": self.hidden,
            "disk_format": self.disk_format,
            "container_format": self.container_format,
            "min_disk": self.min_disk,
            "min_ram": self.min_ram,
            "size": self.size,
            "virtual_size": self.size,
            "checksum": self.checksum,
            "os_hash_algo": self.hash.as_ref().map(|_| "sha512"),
            "os_hash_value": self.hash,
            "tags": self.tags,
            "created_at": self.created.zulu(),
            "updated_at": self.updated.zulu(),
            "self": format!("/v2/images/{}", self.id),
            "file": format!("/v2/images/{}/file", self.id),
            "schema": "/v2/schemas/image",
        }));
        view
    }
}

/// Ends the upload of a server's snapshot. Nova deletes the image if that fails.
pub(crate) fn finish_snapshot(db: &mut Db, id: &str, failed: bool) {
    if failed {
        return db.remove::<Image>(id);
    }
    let now = db.now;
    db.edit(id, |image: &mut Image| {
        image.store(id.as_bytes());
        image.updated = now;
    });
}

/// Ends a download. Nothing is fetched: the image gets the bytes of its id.
pub(crate) fn finish_import(db: &mut Db, id: &str, failed: bool) {
    db.edit(id, |image: &mut Image| {
        image.properties.insert("os_glance_importing_to_stores".into(), String::new());
        image
            .properties
            .insert("os_glance_failed_import".into(), if failed { "file" } else { "" }.into());
        if failed { image.status = "queued".into() } else { image.store(id.as_bytes()) }
    });
}

pub(crate) fn route(db: &mut Db, call: &Call, path: &[&str]) -> Answer {
    match (call.method.as_str(), path) {
        ("GET", ["images"]) => list(db, call),
        ("POST", ["images"]) => changes::create(db, call),
        ("GET", ["images", id]) => {
            Ok(Reply::json(200, &Image::visible(db, &call.caller, id)?.view()))
        }
        (_, ["images", id, rest @ ..]) => changes::change(db, call, id, rest),
        _ => Err(Refusal::no_route()),
    }
}

fn list(db: &Db, call: &Call) -> Answer {
    let mut paging = Paging::new(db, call, true)?;
    if call.param("limit").is_none() {
        paging.limit = paging.limit.min(DEFAULT_PAGE_SIZE);
    }
    let keys = match call.param("name").filter(|name| !name.starts_with("in:")) {
        Some(name) => vec![key("name", name)],
        None if call.caller.is_admin() || call.param("visibility").is_some() => vec![String::new()],
        None => vec![key("owner", &call.caller.project), key("visibility", "public")],
    };
    let page = paging.page(db, keys, |image: &Image| {
        let view = (image.is_visible_to(&call.caller) && image.hidden == call.flag("os_hidden"))
            .then(|| image.view())?;
        let mut filters =
            call.query.iter().filter(|(name, _)| !NOT_FILTERS.contains(&name.as_str()));
        filters.all(|(name, wanted)| passes(&view, name, wanted)).then_some(view)
    })?;
    let mut body =
        json!({"images": page.items, "first": "/v2/images", "schema": "/v2/schemas/images"});
    if let Some(query) = page.next {
        body["next"] = format!("/v2/images?{query}").into();
    }
    Ok(Reply::json(200, &body))
}

/// Any name that Glance does not know is taken for a property's.
fn passes(view: &Value, name: &str, wanted: &str) -> bool {
    match (name, &view[name]) {
        ("tag", _) => view.items("tags").iter().any(|tag| tag == wanted),
        ("visibility", _) if wanted == "all" => true,
        ("size_min", _) => view["size"].as_u64() >= wanted.parse().ok(),
        ("size_max", _) => view["size"].as_u64() <= wanted.parse().ok(),
        ("id" | "name" | "status" | "disk_format" | "container_format", has)
            if wanted.starts_with("in:") =>
        {
            wanted.trim_start_matches("in:").split(',').any(|one| has == one.trim_matches('"'))
        }
        (_, Value::Bool(has)) => parse_flag(wanted) == Some(*has),
        (_, Value::Number(has)) => has.to_string() == wanted,
        (_, has) => has == wanted,
    }
}
