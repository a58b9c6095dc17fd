//! The calls of the `context` import that read and change a resource's metadata.

use cresset_contract::Fault;
use cresset_text::json::RESERVED_KEY;
use serde_json::Value;

use super::effect::{Effect, Handled, refuse};
use crate::error::Result;
use crate::records::{MetadataEntry, keys};
use crate::software;
use crate::task::run::Run;
use crate::text::json_size;

/// What the name of the fact for one key starts with.
pub(super) const FACT: &str = "metadata:";

impl Run<'_> {
    pub(super) async fn metadata(&self) -> Handled {
        let tenant = self.context.stack.record().tenant.clone();
        let merged =
            software::metadata(self.context.host(), &tenant, &self.incarnation.record()).await?;
        Ok(Effect::value(merged))
    }

    async fn entry(&self, key: &str) -> Result<Option<MetadataEntry>> {
        Ok(self.context.host().store.get(&keys::entry(&self.incarnation.id, key)).await?)
    }

    pub(super) async fn metadata_at(&self, key: &str) -> Handled {
        let record = self.incarnation.record();
        let whole = || record.kept.metadata.get(key).or(record.spec.metadata.get(key)).cloned();
        Ok(Effect::value(self.entry(key).await?.map(|entry| entry.value).or_else(whole)))
    }

    pub(super) fn set_metadata(&self, layer: &Value) -> Handled {
        let Some(layer) = layer.as_object().cloned() else {
            return refuse(Fault::INVALID, "a layer of metadata must be an object");
        };
        self.check_size(json_size(&layer), "metadata")?;
        Ok(Effect::done().with(|record, batch| {
            if std::mem::take(&mut record.kept.entries.bytes) > 0 {
                batch.delete_prefix(keys::entries(&record.id));
            }
            record.kept.metadata = layer;
            record.kept.entries.note_change(true);
            record.revision += 1;
        }))
    }

    pub(super) async fn put_metadata(&self, key: &str, value: &Value, is_urgent: bool) -> Handled {
        if key == RESERVED_KEY {
            return refuse(Fault::INVALID, format!("metadata cannot have the key {key}"));
        }
        let (old, record) = (self.entry(key).await?, self.incarnation.record());
        let position = old.as_ref().map_or(record.kept.entries.changes, |old| old.position);
        let entry = MetadataEntry { position, key: key.to_owned(), value: value.clone() };
        let others = record.kept.entries.bytes.saturating_sub(old.as_ref().map_or(0, json_size));
        let bytes = others + json_size(&entry);
        self.check_size(bytes + json_size(&record.kept.metadata), "metadata")?;
        Ok(Effect::done().with(move |record, batch| {
            batch.put(keys::entry(&record.id, &entry.key), &entry);
            record.kept.entries.bytes = bytes;
            record.kept.entries.note_change(is_urgent);
            record.revision += 1;
        }))
    }
}
