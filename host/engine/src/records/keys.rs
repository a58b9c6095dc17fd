//! The layout of the store. Keys are not encrypted, so they hold only ids, and digests of names.

use jiff::Timestamp;

use crate::caller::Tenant;
use crate::ids::{DelegationId, ResourceId, StackId};
use crate::text::digest;

/// Each [`StackRecord`](super::StackRecord), by id.
pub const STACKS: &str = "stack/";
/// Each root stack that has unfinished work, by id.
pub const ACTIVE: &str = "active/";
/// The [`roots`] of all tenants.
pub const ROOTS: &str = "root/";
/// Each deleted stack, by id: when it was deleted.
pub const DELETED: &str = "deleted/";
/// Each [`ResourceRecord`](super::ResourceRecord), by stack and id.
pub const RESOURCES: &str = "resource/";
/// Each [`SpareTrust`](super::SpareTrust), by root stack and id.
pub const SPARE_TRUSTS: &str = "spare-trust/";

/// Each tenant that has begun to move from Heat, with its [`Phase`](super::Phase).
pub const PHASES: &str = "phase/";
/// Each tenant's [`Overrides`](super::Overrides).
pub const QUOTAS: &str = "quota/";
/// The [`entries`], [`inbox`]es and [`journals`] of all incarnations.
pub const ENTRIES: &str = "entry/";
pub const INBOXES: &str = "inbox/";
pub const JOURNALS: &str = "journal/";
/// The [`configs`] and [`deployments`] of all tenants.
pub const CONFIGS: &str = "config/";
pub const DEPLOYMENTS: &str = "deployment/";

pub fn stack(id: &StackId) -> String {
    format!("{STACKS}{id}")
}

pub fn active(root: &StackId) -> String {
    format!("{ACTIVE}{root}")
}

/// A text that changes whenever a host has worked on a root stack.
pub fn stamp(root: &StackId) -> String {
    format!("stamp/{root}")
}

pub fn quotas(tenant: &Tenant) -> String {
    format!("{QUOTAS}{}", tenant.key())
}

pub fn phase(tenant: &Tenant) -> String {
    format!("{PHASES}{}", tenant.key())
}

pub fn deleted(id: &StackId) -> String {
    format!("{DELETED}{id}")
}

/// The ids of the live stacks that have a name, one for each tenant.
pub fn names(name: &str) -> String {
    format!("name/{}/", digest(name))
}

pub fn name(name: &str, tenant: &Tenant) -> String {
    names(name) + &tenant.key()
}

/// A tenant's live root stacks, by age and id: how many resources each holds.
pub fn roots(tenant: &Tenant) -> String {
    format!("{ROOTS}{}/", tenant.key())
}

/// All of a tenant's stacks, nested and deleted ones too, by age and id.
pub fn tenant_stacks(tenant: &Tenant) -> String {
    format!("tenant/{}/", tenant.key())
}

/// A stack's [`Definition`](super::Definition)s, by id.
pub fn definitions(stack: &StackId) -> String {
    format!("definition/{stack}/")
}

/// The sets of files that a root stack and its nested stacks share, by id.
pub fn files(root: &StackId) -> String {
    format!("files/{root}/")
}

/// The export that a stack is adopting.
pub fn adoption(stack: &StackId) -> String {
    format!("adoption/{stack}")
}

pub fn resources(stack: &StackId) -> String {
    format!("{RESOURCES}{stack}/")
}

/// The long texts of a stack's resources, by id.
pub fn texts(stack: &StackId) -> String {
    format!("text/{stack}/")
}

/// An incarnation's [`MetadataEntry`](super::MetadataEntry)s.
pub fn entries(resource: &ResourceId) -> String {
    format!("{ENTRIES}{resource}/")
}

pub fn entry(resource: &ResourceId, key: &str) -> String {
    entries(resource) + &digest(key)
}

/// The pieces of the journal of an incarnation's running task, in order.
pub fn journals(resource: &ResourceId) -> String {
    format!("{JOURNALS}{resource}/")
}

pub fn journal(resource: &ResourceId, segment: u32) -> String {
    format!("{JOURNALS}{resource}/{segment:08x}")
}

pub fn inbox(resource: &ResourceId, position: u64) -> String {
    format!("{INBOXES}{resource}/{position:016x}")
}

/// The events of a root stack and its nested stacks, in order.
pub fn events(root: &StackId) -> String {
    format!("event/{root}/")
}

pub fn event(root: &StackId, sequence: u64) -> String {
    format!("event/{root}/{sequence:016x}")
}

/// A root stack's [`Snapshot`](super::Snapshot)s, by id.
pub fn snapshots(root: &StackId) -> String {
    format!("snapshot/{root}/")
}

/// A root stack's [`Revision`](super::Revision)s but the latest, in order.
pub fn revisions(root: &StackId) -> String {
    format!("revision/{root}/")
}

pub fn revision(root: &StackId, number: u64) -> String {
    format!("{}{number:016x}", revisions(root))
}

/// Their [`Archive`](super::Archive)s, by the id of the definition.
pub fn archives(root: &StackId) -> String {
    format!("archive/{root}/")
}

/// The texts of those, by id.
pub fn archived_texts(root: &StackId) -> String {
    format!("archived-text/{root}/")
}

/// What a list shows of a root stack's saved plans, by the digest of the name.
pub fn plan_heads(root: &StackId) -> String {
    format!("plan-head/{root}/")
}

/// The rest of them.
pub fn plans(root: &StackId) -> String {
    format!("plan/{root}/")
}

/// What a root stack keeps only while it lives.
pub const WHILE_LIVE: [fn(&StackId) -> String; 4] = [archives, archived_texts, plan_heads, plans];

/// The present [`Location`](super::Location) of an incarnation that has moved.
pub fn forwarding(resource: &ResourceId) -> String {
    format!("forwarding/{resource}")
}

/// A [`Guest`](crate::Guest).
pub fn guest(access_key: &str) -> String {
    format!("guest/{access_key}")
}

/// A tenant's software configs, by id.
pub fn configs(tenant: &Tenant) -> String {
    format!("{CONFIGS}{}/", tenant.key())
}

/// What a list shows of the configs of the tenant with this key, oldest first.
pub fn config_heads(tenant_key: &str) -> String {
    format!("config-head/{tenant_key}/")
}

pub fn config_head(tenant_key: &str, created: Timestamp, id: &str) -> String {
    format!("{}{:016x}-{id}", config_heads(tenant_key), created.as_nanosecond())
}

/// The ids of the deployments that use a config of the tenant with this key.
pub fn config_users(tenant_key: &str, config_id: &str) -> String {
    format!("config-user/{tenant_key}/{config_id}/")
}

/// A tenant's software deployments, by id.
pub fn deployments(tenant: &Tenant) -> String {
    format!("{DEPLOYMENTS}{}/", tenant.key())
}

/// The ids of the deployments to one server.
pub fn server_deployments(tenant: &Tenant, server: &str) -> String {
    format!("server/{}/{}/", tenant.key(), digest(server))
}

/// The [`Location`](super::Location) of the resource that wants to hear of a
/// server's deployments.
pub fn listener(tenant: &Tenant, server: &str) -> String {
    format!("listener/{}/{}", tenant.key(), digest(server))
}

pub fn spare_trusts(root: &StackId) -> String {
    format!("{SPARE_TRUSTS}{root}/")
}

/// It is also the name of the lease of whoever is making or revoking the trust.
pub fn spare_trust(root: &StackId, id: &DelegationId) -> String {
    spare_trusts(root) + id
}

/// Commands for the host that holds a root stack's lease, by id.
pub fn mail(root: &StackId) -> String {
    format!("mail/{root}/")
}

/// The answers to them, by id.
pub fn replies(root: &StackId) -> String {
    format!("reply/{root}/")
}

/// An id without what services commonly disregard in one: the case, and dots at the end.
pub fn plain_id(id: &str) -> String {
    Vec::from_iter(id.split('/').map(|part| part.trim().trim_end_matches('.')))
        .join("/")
        .to_lowercase()
}

/// The [`Holder`](super::Holder)s of the objects that have an id like this one.
pub fn holders(id: &str) -> String {
    format!("holder/{}/", digest(&plain_id(id)))
}

pub fn holder(id: &str, resource: &ResourceId, kind: &str) -> String {
    format!("{}{resource}/{}", holders(id), &digest(&(kind, id))[..8])
}

/// What the plugins that are not built in have logged for a tenant, oldest first.
pub fn plugin_logs(tenant: &Tenant) -> String {
    format!("plugin-log/{}/", tenant.key())
}

/// A tenant's undelivered [`Notice`](super::Notice)s, by outbox and id. They count against its quota.
pub fn notices(tenant: &Tenant) -> String {
    format!("notice/{}/", tenant.key())
}

/// The keys of the notices that wait in an outbox, oldest first.
pub fn outbox(name: &str) -> String {
    format!("outbox/{name}/")
}

/// Those from before a time sort before this.
pub fn outbox_at(name: &str, time: Timestamp) -> String {
    format!("{}{:016x}", outbox(name), time.as_nanosecond().max(0))
}

/// The last part of a key: the id, for keys that end in one.
pub fn last_part(key: &str) -> &str {
    key.rsplit('/').next().unwrap_or(key)
}
