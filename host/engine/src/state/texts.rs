//! Stores each long text of a stack's resources once, for as long as a record has it.
//!
//! Only the host that holds the tree's lease writes, and it has all of the stack's records in
//! memory. So the users of each text are counted here, and a text comes and goes in the same batch
//! as the record that is its first or last user.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use cresset_store::{Batch, Store};
use sha2::{Digest as _, Sha256};

use crate::error::Result;
use crate::ids::{StackId, new_id};
use crate::records::texts::{Gap, is_long, texts_of};
use crate::records::{ResourceRecord, keys};

/// It stays in memory: keys are not encrypted, and a digest would let a secret be guessed.
pub(super) type Digest = [u8; 32];

/// The id of each stored text, and the number of gaps that it fills.
#[derive(Default)]
pub(super) struct Texts(HashMap<Digest, (String, usize)>);

impl Texts {
    /// Takes the long texts out of a record, stores those that are new, and gives their digests.
    pub fn take_from(
        &mut self,
        record: &mut ResourceRecord,
        stack: &StackId,
        batch: &mut Batch,
    ) -> Vec<Digest> {
        let (mut gaps, mut digests) = (Vec::new(), Vec::new());
        for (field, map) in record.fields_mut() {
            let texts = texts_of(map).into_iter().enumerate();
            for (position, text) in texts.filter(|(_, text)| is_long(text)) {
                let text = std::mem::take(text);
                let digest = Sha256::digest(&text).into();
                let (id, users) = self.0.entry(digest).or_insert_with(|| {
                    let id = new_id();
                    batch.put(keys::texts(stack) + &id, &text);
                    (id, 0)
                });
                *users += 1;
                gaps.push(Gap { field, position, text_id: id.clone() });
                digests.push(digest);
            }
        }
        record.gaps = gaps;
        digests
    }

    /// Notes that the gaps for these texts are stored no more.
    pub fn release(&mut self, digests: Vec<Digest>, stack: &StackId, batch: &mut Batch) {
        for digest in digests {
            let Entry::Occupied(mut entry) = self.0.entry(digest) else { continue };
            entry.get_mut().1 -= 1;
            if entry.get().1 == 0 {
                batch.delete(keys::texts(stack) + &entry.remove().0);
            }
        }
    }
}

/// Fills the gaps of a stack's records as they are read.
#[derive(Default)]
pub(super) struct Filler {
    read: HashMap<String, (Digest, String)>,
    pub texts: Texts,
}

impl Filler {
    /// Gives the digests of the record's texts, or none if one of them is not in the store.
    pub async fn fill(
        &mut self,
        record: &mut ResourceRecord,
        stack: &StackId,
        store: &Store,
    ) -> Result<Option<Vec<Digest>>> {
        let gaps = std::mem::take(&mut record.gaps);
        for Gap { text_id, .. } in &gaps {
            if let Entry::Vacant(entry) = self.read.entry(text_id.clone()) {
                let text: Option<String> = store.get(&(keys::texts(stack) + text_id)).await?;
                let Some(text) = text else { return Ok(None) };
                entry.insert((Sha256::digest(&text).into(), text));
            }
        }
        let mut digests = Vec::new();
        for (field, map) in record.fields_mut().into_iter().filter(|_| !gaps.is_empty()) {
            let mut places = texts_of(map);
            for Gap { position, text_id, .. } in gaps.iter().filter(|gap| gap.field == field) {
                let found = places.get_mut(*position).zip(self.read.get(text_id));
                let Some((place, (digest, text))) = found else { return Ok(None) };
                place.clone_from(text);
                self.texts.0.entry(*digest).or_insert_with(|| (text_id.clone(), 0)).1 += 1;
                digests.push(*digest);
            }
        }
        Ok(Some(digests))
    }
}
