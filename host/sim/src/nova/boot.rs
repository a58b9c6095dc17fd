//! `POST /servers`

use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::lifecycle::Step;
use super::server::{Server, Task};
use super::updates::{TAGS, check_metadata};
use super::{
    Flavor, Keypair, MAX_FILE_BYTES, MAX_FILES, ServerGroup, ZONE, links, mappings, nics, view,
};
use crate::glance::Image;
use crate::state::Db;
use crate::timers::{self, Job};
use crate::wire::schema::{
    COUNT, Field, LONG_TEXT, MANY, METADATA, Shape, TEXT, TEXT_OR_NULL, UUID, WORD, optional,
    required,
};
use crate::wire::{Answer, Call, Fields, Refusal, Reply};
use crate::{Settings, ids};

pub(super) const NAME: Shape = Shape::Matching(
    |name| {
        (1..=255).contains(&name.chars().count())
            && name.trim() == name
            && !name.contains(char::is_control)
    },
    "a name of 1 to 255 printable characters, with no space at either end",
);
pub(super) const USER_DATA: Shape = Shape::Matching(
    |text| text.len() <= 65_535 && decode(text).is_some(),
    "base64 of at most 65535 characters",
);
pub(super) const FLAVOR_REF: Field = required("flavorRef", Shape::Either(&WORD, &COUNT));
pub(super) const DISK_CONFIG: Field =
    optional("OS-DCF:diskConfig", Shape::Choice(&["AUTO", "MANUAL"]));
pub(super) const ACCESS_IPV4: Field =
    optional("accessIPv4", Shape::Matching(|ip| ip.parse::<Ipv4Addr>().is_ok(), "a 'ipv4'"));
pub(super) const ACCESS_IPV6: Field =
    optional("accessIPv6", Shape::Matching(|ip| ip.parse::<Ipv6Addr>().is_ok(), "a 'ipv6'"));
pub(super) const DESCRIPTION: Field = optional("description", TEXT_OR_NULL).since(19);
pub(super) const HOSTNAME: Field = optional("hostname", WORD).since(90);
pub(super) const PERSONALITY: Field = optional("personality", Shape::List(&FILE, MANY)).before(57);

const FILE: Shape = Shape::Object(&[
    optional("path", TEXT),
    optional("contents", Shape::Matching(|text| decode(text).is_some(), "base64")),
]);
const NETWORKS: Shape = Shape::List(&nics::REQUEST, MANY);
const SERVER: &[Field] = &[
    required("name", NAME),
    FLAVOR_REF,
    optional("imageRef", Shape::Either(&UUID, &Shape::Choice(&[""]))),
    optional("adminPass", LONG_TEXT),
    optional("metadata", METADATA),
    optional("networks", NETWORKS).before(37),
    required("networks", Shape::Either(&NETWORKS, &Shape::Choice(&["auto", "none"]))).since(37),
    optional("security_groups", Shape::List(&Shape::Object(&[optional("name", WORD)]), MANY)),
    optional("key_name", WORD),
    optional("user_data", USER_DATA),
    optional("availability_zone", WORD),
    optional("config_drive", Shape::Flag),
    optional("block_device_mapping", Shape::List(&mappings::LEGACY, MANY)),
    optional("block_device_mapping_v2", Shape::List(&mappings::MAPPING, MANY)),
    // One request makes one server here.
    optional("min_count", Shape::Int(1, 1)),
    optional("max_count", Shape::Int(1, 1)),
    optional("tags", TAGS).since(52),
    DISK_CONFIG,
    ACCESS_IPV4,
    ACCESS_IPV6,
    PERSONALITY,
    DESCRIPTION,
    HOSTNAME,
];
const HINTS: Shape = Shape::Open(&[optional("group", UUID)]);
const BODY: &[Field] = &[
    required("server", Shape::Object(SERVER)),
    optional("os:scheduler_hints", HINTS),
    optional("OS-SCH-HNT:scheduler_hints", HINTS),
];

fn decode(text: &str) -> Option<Vec<u8>> {
    STANDARD.decode(text.replace(['\n', '\r'], "")).ok()
}

pub(super) fn create(db: &mut Db, call: &Call) -> Answer {
    let whole = call.checked(BODY)?;
    let body = &whole["server"];
    let hints = whole.given("os:scheduler_hints").unwrap_or(&whole["OS-SCH-HNT:scheduler_hints"]);
    let mut server = Server {
        id: ids::uuid(),
        project: call.caller.project.clone(),
        user: call.caller.user.clone(),
        hostname: body
            .string("name")
            .to_lowercase()
            .replace(|c: char| !c.is_ascii_alphanumeric(), "-"),
        task: Some(Task::Spawning),
        flavor: Flavor::referred(db, body)?,
        config_drive: body.is_set("config_drive"),
        tags: body.read("tags").unwrap_or_default(),
        created: db.now,
        ..Server::default()
    };
    assign(db, &mut server, body)?;
    place(db, call, &mut server, body, hints)?;
    let new_volumes = mappings::plan(db, call, &mut server, body)?;
    let nics = nics::plan(db, &call.caller, body)?;
    let groups =
        body.given("security_groups").cloned().unwrap_or_else(|| json!([{"name": "default"}]));
    let answer = json!({
        "id": server.id,
        "links": links(call, "servers", &server.id),
        "OS-DCF:diskConfig": view::disk_config(&server),
        "security_groups": groups,
        "adminPass": admin_pass(body),
    });
    let settings = Settings::of(db);
    let job = Job::Server(server.id.clone(), Step::Built { nics, new_volumes });
    timers::after(db, settings.build_ms.unwrap_or(settings.transition_ms), job, call.doom.clone());
    let location = answer["links"][0].string("href");
    server.save(db);
    Ok(Reply::wrapped(202, "server", answer).header("location", location))
}

pub(super) fn admin_pass(body: &Value) -> String {
    body.read("adminPass").unwrap_or_else(|| ids::hex().chars().take(12).collect())
}

/// Takes the fields that a create, an update and a rebuild have in common.
pub(super) fn assign(db: &Db, server: &mut Server, body: &Value) -> Result<(), Refusal> {
    body.assign("name", &mut server.name);
    body.assign("hostname", &mut server.hostname);
    body.assign("description", &mut server.description);
    body.assign("metadata", &mut server.metadata);
    body.assign("key_name", &mut server.key_name);
    body.assign("user_data", &mut server.user_data);
    body.assign("accessIPv4", &mut server.access_ipv4);
    body.assign("accessIPv6", &mut server.access_ipv6);
    if let Some(config) = body.text(DISK_CONFIG.name) {
        server.auto_disk_config = config == "AUTO";
    }
    if body.text("key_name").is_some_and(|name| Keypair::named(db, &server.user, name).is_none()) {
        return Err(Refusal::bad_request("Invalid key_name provided."));
    }
    let files = body.items("personality");
    if files.len() > MAX_FILES {
        return Err(Refusal::forbidden("Personality file limit exceeded"));
    }
    if files
        .iter()
        .filter_map(|file| decode(file.text("contents")?))
        .any(|bytes| bytes.len() > MAX_FILE_BYTES)
    {
        return Err(Refusal::forbidden("Personality file content exceeds maximum"));
    }
    check_metadata(server)
}

fn place(
    db: &Db,
    call: &Call,
    server: &mut Server,
    body: &Value,
    hints: &Value,
) -> Result<(), Refusal> {
    if body.text("availability_zone").is_some_and(|zone| zone != ZONE) {
        return Err(Refusal::bad_request("The requested availability zone is not available"));
    }
    if let Some(id) = hints.text("group") {
        server.group =
            Some(ServerGroup::visible(db, &call.caller, id).map_err(super::referred)?.id.clone());
    }
    let listed = |hint: &Value| if hint.is_array() { hint.clone() } else { json!([hint]) };
    server.hints = hints
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, hint)| (name.clone(), listed(hint)))
        .collect();
    Ok(())
}

/// The image, if this flavor can boot it.
pub(super) fn bootable_image(
    db: &Db,
    call: &Call,
    id: &str,
    flavor: &Flavor,
    on_volume: bool,
) -> Result<Arc<Image>, Refusal> {
    let image = Image::visible(db, &call.caller, id)
        .map_err(|_| super::referred(Refusal::missing("Image", id)))?;
    if !image.is_active() {
        Err(Refusal::bad_request(format!("Image {id} is not active.")))
    } else if image.min_ram > flavor.ram {
        Err(Refusal::bad_request("Flavor's memory is too small for requested image."))
    } else if image.min_disk > flavor.disk && flavor.disk > 0 && !on_volume {
        Err(Refusal::bad_request(
            "Flavor's disk is smaller than the minimum size specified in image metadata.",
        ))
    } else {
        Ok(image)
    }
}
