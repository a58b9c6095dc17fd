//! Reads a stack's resources from the store, a page at a time and within its project's budget.

use std::sync::Arc;

use cresset_store::{Scan, Store};

use super::Stack;
use super::texts::{Digest, Filler};
use crate::budget::{Tab, give_way};
use crate::error::{Error, Result};
use crate::ids::StackId;
use crate::records::{ResourceRecord, StackRecord, keys};

/// Records are read a page at a time, so that a stack that is too large is found out in time.
/// The pages grow from the first number to the second while they stay under so many bytes.
const PAGE: (usize, usize, usize) = (16, 1_024, 4 << 20);

/// How often a record is read when the host that works on it keeps changing its texts.
const ATTEMPTS: usize = 8;

pub(super) async fn load(record: StackRecord, store: &Store, tab: &Arc<Tab>) -> Result<Stack> {
    let (mut stack, mut filler) = (Stack::new(record), Filler::default());
    let (mut scan, mut size) = (Scan::prefix(keys::resources(&stack.id)), PAGE.0);
    loop {
        let page: Vec<(String, Box<ResourceRecord>)> = store.scan(scan.clone().limit(size)).await?;
        let (last, mut bytes) = (page.get(size - 1).map(|(key, _)| key.clone()), 0);
        for (key, record) in page {
            if let Some((record, texts)) =
                whole(record, &key, &stack.id, store, &mut filler).await?
            {
                bytes += stack.add(record).note_stored(texts, tab)?;
            }
        }
        let Some(last) = last else { break };
        scan = scan.after(last);
        size = if bytes < PAGE.2 { PAGE.1.min(size * 2) } else { PAGE.0 };
        give_way().await;
    }
    *stack.texts.get_mut() = filler.texts;
    Ok(stack)
}

/// A stored record with its long texts, or none if it has been deleted meanwhile.
async fn whole(
    mut record: Box<ResourceRecord>,
    key: &str,
    stack: &StackId,
    store: &Store,
    filler: &mut Filler,
) -> Result<Option<(Box<ResourceRecord>, Vec<Digest>)>> {
    for _ in 0..ATTEMPTS {
        if let Some(texts) = filler.fill(&mut record, stack, store).await? {
            return Ok(Some((record, texts)));
        }
        let Some(newer) = store.get(key).await? else { return Ok(None) };
        record = newer;
    }
    Err(Error::Store(format!("a text of the record {key} is missing")))
}
