//! What can be told of the engine's records with no engine running.

use std::collections::{BTreeMap, HashSet};

use cresset_contract::Message;
use cresset_store::{Error, Record, Scan, Store};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::commands::Order;
use super::plans::StoredPlan;
use crate::caller::{Guest, Tenant};
use crate::records::{
    Archive, Definition, Driver, Entry, Event, Holder, Location, MetadataEntry, Notice, Overrides,
    Phase, PluginLog, ResourceRecord, Revision, Snapshot, SpareTrust, StackRecord, keys,
};
use crate::software::{ConfigHead, SoftwareConfig, StoredDeployment};
use crate::views::PlanHead;

/// Decodes a record as the engine would, and as any JSON if it is not the engine's.
pub fn check_record(record: &Record<'_>) -> Result<(), Error> {
    match record.key.split('/').next().unwrap_or_default() {
        "stack" => record.decode::<StackRecord>().map(drop),
        // In format 1 they had another form, which the migration reads as any JSON.
        "resource" if record.format > 1 => record.decode::<ResourceRecord>().map(drop),
        "definition" => record.decode::<Definition>().map(drop),
        "files" => record.decode::<BTreeMap<String, String>>().map(drop),
        "journal" => record.decode::<Vec<Entry>>().map(drop),
        "entry" => record.decode::<MetadataEntry>().map(drop),
        "inbox" => record.decode::<Message>().map(drop),
        "event" => record.decode::<Event>().map(drop),
        "notice" => record.decode::<Notice>().map(drop),
        "snapshot" => record.decode::<Snapshot>().map(drop),
        "guest" => record.decode::<Guest>().map(drop),
        "config" => record.decode::<SoftwareConfig>().map(drop),
        "config-head" => record.decode::<ConfigHead>().map(drop),
        "phase" => record.decode::<(Tenant, Phase)>().map(drop),
        "quota" => record.decode::<Overrides>().map(drop),
        "deployment" => record.decode::<StoredDeployment>().map(drop),
        "holder" => record.decode::<Holder>().map(drop),
        "plugin-log" => record.decode::<PluginLog>().map(drop),
        "revision" => record.decode::<Revision>().map(drop),
        "archive" => record.decode::<Archive>().map(drop),
        "plan-head" => record.decode::<PlanHead>().map(drop),
        "plan" => record.decode::<StoredPlan>().map(drop),
        "listener" | "forwarding" => record.decode::<Location>().map(drop),
        "spare-trust" => record.decode::<SpareTrust>().map(drop),
        "mail" if record.format > 1 => record.decode::<Order>().map(drop),
        "reply" => record.decode::<crate::error::Result<()>>().map(drop),
        "name" | "outbox" | "stamp" | "text" | "archived-text" => {
            record.decode::<String>().map(drop)
        }
        "root" => record.decode::<usize>().map(drop),
        "deleted" => record.decode::<Timestamp>().map(drop),
        "active" => record.decode::<()>(),
        _ => record.decode::<Value>().map(drop),
    }
}

/// Those of some components' digests that no resource is pinned to. It may read every resource.
pub async fn unpinned(
    store: &Store,
    mut digests: HashSet<String>,
) -> Result<HashSet<String>, Error> {
    const PAGE: usize = 1_000;
    #[derive(Deserialize)]
    struct Driven {
        driver: Driver,
    }
    let mut scan = Scan::prefix(keys::RESOURCES).limit(PAGE);
    while !digests.is_empty() {
        let page: Vec<(String, Driven)> = store.scan(scan.clone()).await?;
        for pin in page.iter().filter_map(|(_, resource)| resource.driver.pin()) {
            digests.remove(&pin.digest);
        }
        let Some((last, _)) = page.last() else { break };
        scan = scan.after(last);
    }
    Ok(digests)
}
