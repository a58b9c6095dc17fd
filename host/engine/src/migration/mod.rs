//! Brings the records that earlier releases stored to the current format, once, on opening.
//!
//! It works on JSON, so that the types in `records` need know only their own form. Each record
//! is converted by itself and shows which form it has, so a crash only makes it start again.

mod owners;

use std::collections::HashMap;
use std::time::Duration;

use cresset_store::{Batch, FORMAT, Lease, Scan, Store};
use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::ids::{DelegationId, Epoch, OperationId, StackId};
use crate::records::{ResourceRecord, StackRecord, Task, keys};
use crate::software;
use crate::state::{inbox, trusts};
use crate::status::State;

const PAGE: usize = 500;

/// The epoch that migrated stacks are in. What they held counts as born in epoch 0, and what
/// a failed clean-up has left as departed in epoch 1.
const EPOCH: u64 = 2;

/// The lease of the one host that migrates a database.
const LEASE: &str = "migration";

/// Migrates a store's records, unless they are current. Call it before an engine uses the store.
pub async fn migrate(store: &Store) -> Result<()> {
    while store.format_of_records().await? < FORMAT {
        let lease = match store.lease(LEASE).await {
            Err(cresset_store::Error::Held { .. }) => {
                tokio::time::sleep(Duration::from_millis(200)).await;
                continue;
            }
            lease => lease?,
        };
        let format = store.format_of_records().await?;
        if format < FORMAT {
            store.begin_migration().await?;
            if format == 1 {
                from_format_1(store, &lease).await?;
            }
            // Format 3 adds these to the records of format 2, and lets the store compress them.
            software::build_indexes(store, &lease).await?;
            owners::add(store, &lease).await?;
            lease.submit(Batch::new()).durable().await?;
            store.end_migration().await?;
        }
    }
    Ok(())
}

async fn from_format_1(store: &Store, lease: &Lease) -> Result<()> {
    let mut scan = Scan::prefix(keys::STACKS).limit(PAGE);
    let mut roots = HashMap::new();
    loop {
        let page: Vec<(String, StackRecord)> = store.scan(scan.clone()).await?;
        let Some((last, _)) = page.last() else { return Ok(()) };
        scan = scan.after(last);
        for (key, mut stack) in page {
            // A root stack is older than its nested ones, and so comes before them.
            if stack.parent().is_none() {
                roots.insert(stack.id.clone(), stack.operation.id.clone());
            }
            convert_stack(&mut stack, &roots);
            convert_resources(store, lease, &stack).await?;
            let mut batch = Batch::new();
            convert_trusts(&mut stack, &mut batch);
            batch.put(key, &stack);
            lease.submit(batch).applied().await?;
        }
    }
}

fn convert_stack(stack: &mut StackRecord, roots: &HashMap<StackId, OperationId>) {
    let (is_root, is_good) =
        (stack.parent().is_none(), stack.last_good.as_ref() == Some(&stack.definition));
    let operation = &mut stack.operation;
    operation.task = operation.id.split_once('/').map(|(task, _)| task.into());
    // An operation that format 1 began cleans up after itself, as its holder's plugin expects.
    (operation.origin, operation.commits) = (roots.get(&stack.root_id).cloned(), true);
    stack.epoch = Epoch(if is_root { EPOCH } else { 0 });
    stack.good_settings = Some(stack.settings.clone()).filter(|_| is_root && is_good);
    // A signal may have been cut off before the metadata followed it.
    stack.signals_unseen = u64::from(stack.deleted_at.is_none());
}

/// Format 1 did all work on a stack's last trust. It kept the earlier ones until the delete, and
/// did not note whether they were revoked then.
fn convert_trusts(stack: &mut StackRecord, batch: &mut Batch) {
    let all = &mut stack.delegations.0;
    all.iter_mut().for_each(|trust| trust.id = DelegationId::generate());
    if let Some(last) = all.last_mut() {
        (last.serves_operation, last.serves_stack) = (true, true);
    }
    trusts::release(stack, batch);
}

async fn convert_resources(store: &Store, lease: &Lease, stack: &StackRecord) -> Result<()> {
    // Format 1 let a record be as large as its template could compute.
    let mut scan = Scan::prefix(keys::resources(&stack.id)).limit(PAGE / 20);
    loop {
        let page: Vec<(String, Value)> = store.scan(scan.clone()).await?;
        let Some((last, _)) = page.last() else { return Ok(()) };
        scan = scan.after(last);
        let mut batch = Batch::new();
        for (key, old) in page.into_iter().filter(|(_, record)| record.get("life").is_none()) {
            let mut record: ResourceRecord = serde_json::from_value(convert_resource(&old, stack))
                .map_err(|error| {
                    Error::Store(format!("the record {key} cannot be migrated: {error}"))
                })?;
            // Format 1 told a guest of new metadata only after the update, from memory.
            if record.relays_metadata() && matches!(record.life.task(), Some(Task::Update(_))) {
                batch.put(keys::inbox(&record.id, record.inbox.end), &inbox::notice());
                record.inbox.end += 1;
            }
            batch.put(key, &record);
        }
        lease.submit(batch).applied().await?;
    }
}

/// An object of those of some fields that a record has. `new:old` renames one.
fn pick(old: &Value, names: &str) -> Value {
    let pairs = names.split_whitespace().map(|name| name.split_once(':').unwrap_or((name, name)));
    pairs.filter_map(|(new, name)| Some((new.to_owned(), old.get(name)?.clone()))).collect()
}

fn convert_resource(old: &Value, stack: &StackRecord) -> Value {
    let mut new = pick(old, "id name driver created_at revision properties requires inbox");
    new["spec"] = pick(
        old,
        "type_name written:wording metadata:template_metadata update_policy deletion_policy \
         external_id hooks peers plugin_texts:unvouched sensitive secrets concealed:secrets",
    );
    new["history"] = pick(old, "fingerprint attempted drift");
    new["kept"] = pick(
        old,
        "physical_id reference attributes data metadata:plugin_metadata found child guest",
    );
    new["ledger"] = pick(old, "objects:ledger released:spared doubts");
    new["ledger"]["has_written"] = true.into();
    new["software"] = pick(old, "made:software server:deployments_to");
    if let Some(handover) = old["handover"].as_str() {
        let parting = if handover == "done" { "let_go" } else { "begun" };
        new["claims"] = json!({"yielded": [[{"key": ""}, parting]]});
    }
    new["life"] = pick(old, "status cause updated_at finished_by:operation restored_by standing");
    new["life"]["condition"] = condition(old, stack);
    if old["standing"] == "replaced" {
        let has_committed = stack.last_good.as_ref() == Some(&stack.definition)
            && stack.operation.rolled_back.is_none();
        let departure = json!({"epoch": EPOCH - u64::from(has_committed), "after_event": stack.operation.first_event});
        new["life"]["standing"] = json!({"replaced": departure});
    }
    if let Some(running) = old.get("running") {
        new["life"]["running"] = convert_running(running, old, stack);
    }
    new
}

fn condition(old: &Value, stack: &StackRecord) -> Value {
    let (action, is_intact) = (&old["status"]["action"], old["intact"] == true);
    let is_broken =
        (old["status"]["state"] == "FAILED" && !is_intact) || old["running"]["was_broken"] == true;
    match (old["made"] == true, is_broken) {
        (false, _) if is_intact || action == "INIT" => json!("untouched"),
        (false, _) => json!("partial"),
        (true, false) => json!("sound"),
        // Format 1 stored a mark like a failed check. One of those would have failed the stack too.
        (true, true) if action == "CHECK" && stack.status.state == State::Complete => {
            json!("marked")
        }
        (true, true) if action == "CHECK" => json!("suspect"),
        (true, true) => json!({"unfinished": action}),
    }
}

fn convert_running(running: &Value, old: &Value, stack: &StackRecord) -> Value {
    let mut new = pick(running, "id aborted");
    new["cause"] = pick(running, "operation goal deadline");
    if !running["operation"].is_null() {
        new["cause"]["origin"] = json!(stack.operation.origin);
    }
    new["progress"] = pick(running, "segments made released");
    let (task, place) = (&running["task"], json!([{"key": ""}]));
    new["task"] = match task.as_str() {
        Some("prepare_replace") => json!({"let_go": place}),
        Some("undo_replace") => json!({"take_back": place}),
        _ if task.get("update").is_some() => {
            let mut update = pick(&task["update"], "from:observed new");
            update["requires"] = old.get("requires").cloned().unwrap_or_else(|| json!([]));
            json!({"update": update})
        }
        _ => task.clone(),
    };
    new
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::records::SpareTrust;

    #[tokio::test]
    async fn a_stack_keeps_its_last_trust_and_the_others_are_to_be_revoked() {
        let (tenant, owner, settings) = Default::default();
        let mut stack =
            StackRecord::unbegun(StackId::generate(), "web".to_owned(), tenant, owner, settings);
        let stored = ["old", "new"].map(|id| json!({"user_id": "u", "value": {"trust_id": id}}));
        stack.delegations = serde_json::from_value(json!(stored)).unwrap();
        let (store, mut batch) = (Store::in_memory(), Batch::new());
        convert_trusts(&mut stack, &mut batch);
        store.submit(batch).applied().await.unwrap();

        assert_eq!(stack.delegations.of_stack().unwrap().value["trust_id"], "new");
        assert_eq!(stack.delegations.of_operation(), stack.delegations.of_stack());
        let spare = store.scan::<SpareTrust>(Scan::prefix(keys::SPARE_TRUSTS)).await.unwrap();
        let spare = Vec::from_iter(spare.into_iter().map(|(_, trust)| trust.value));
        assert_eq!(spare, [Some(json!({"trust_id": "old"}))]);
    }
}
