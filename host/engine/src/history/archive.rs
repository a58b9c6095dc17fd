//! Keeps what each revision was given, within bounds. A text is stored once for all that share it.

use std::collections::{BTreeMap, HashMap, HashSet};

use cresset_store::{Batch, Scan, Store};

use crate::error::{Error, Result};
use crate::ids::{DefinitionId, new_id};
use crate::records::{
    Archive, ArchivedText, Definition, Revision, Snapshot, Source, StackRecord, keys,
};
use crate::requests::Submission;
use crate::state::Context;
use crate::text::digest;

/// So many revisions with a template are kept, if `history_bytes` allows, and as many others.
const KEPT: usize = 32;

/// A definition that an operation is to head for, with its id and its files.
pub(crate) type Incoming<'a> = (&'a DefinitionId, &'a Definition, &'a BTreeMap<String, String>);

/// What the start of an operation adds to a history, and takes from it.
#[derive(Default)]
pub(crate) struct Upkeep {
    archives: Vec<(String, Archive)>,
    texts: Vec<(String, String)>,
    dropped: Vec<String>,
}

/// The archives of one root stack, by the id of the definition.
struct Shelf<'a> {
    root: &'a StackRecord,
    archives: HashMap<DefinitionId, Archive>,
    by_digest: HashMap<String, ArchivedText>,
    upkeep: Upkeep,
}

impl Upkeep {
    /// The caller must keep other operations from beginning until this has been written.
    pub async fn before(context: &Context, incoming: Option<Incoming<'_>>) -> Result<Self> {
        let (root, store) = (context.stack.record(), &context.host().store);
        let all = super::all(store, &root).await?;
        let others = all.iter().rev().filter(|it| !it.is_defining()).skip(KEPT - 1);
        let dropped = others.map(|it| keys::revision(&root.id, it.number)).collect();
        let Some((id, definition, files)) = incoming else {
            return Ok(Self { dropped, ..Self::default() });
        };
        let mut shelf = Shelf::read(store, &root).await?;
        shelf.upkeep.dropped = dropped;
        for held in root.last_good.iter().chain([&root.definition]) {
            // A rollback may have dropped it meanwhile, and then it has been archived.
            if !shelf.archives.contains_key(held)
                && let Ok((definition, library)) = context.sources_of(held).await
            {
                shelf.add((held, &definition, library.files()))?;
            }
        }
        shelf.add((id, definition, files))?;
        let snapshots = store.scan::<Snapshot>(Scan::prefix(keys::snapshots(&root.id))).await?;
        let oldest_snapshot =
            snapshots.iter().map(|(_, it)| it.taken_in.map_or(0, |it| it.0)).min();
        shelf.prune(id, &all, oldest_snapshot, context.host().options.history_bytes);
        Ok(shelf.upkeep)
    }

    pub fn write(self, batch: &mut Batch) {
        self.archives.iter().for_each(|(key, archive)| batch.put(key, archive));
        self.texts.iter().for_each(|(key, text)| batch.put(key, text));
        self.dropped.into_iter().for_each(|key| batch.delete(key));
    }
}

impl<'a> Shelf<'a> {
    async fn read(store: &Store, root: &'a StackRecord) -> Result<Self> {
        let stored = store.scan::<Archive>(Scan::prefix(keys::archives(&root.id))).await?;
        let texts = stored.iter().flat_map(|(_, archive)| archive.texts());
        let by_digest = texts.map(|text| (text.digest.clone(), text.clone())).collect();
        let archives = stored.into_iter().map(|(key, it)| (keys::last_part(&key).into(), it));
        Ok(Self { root, archives: archives.collect(), by_digest, upkeep: Upkeep::default() })
    }

    fn add(&mut self, (id, definition, files): Incoming<'_>) -> Result<()> {
        let (template_name, template) = template_of(definition, files);
        let environment = serde_json::to_string(&definition.environment)
            .map_err(|error| Error::Internal(error.to_string()))?;
        let archive = Archive {
            template_name,
            template: self.text(&template),
            environment: self.text(&environment),
            files: files.iter().map(|(name, text)| (name.clone(), self.text(text))).collect(),
        };
        self.upkeep.archives.push((keys::archives(&self.root.id) + id, archive.clone()));
        self.archives.insert(id.clone(), archive);
        Ok(())
    }

    fn text(&mut self, text: &str) -> ArchivedText {
        let archived = self.by_digest.entry(digest(text)).or_insert_with_key(|digest| {
            let id = new_id();
            self.upkeep.texts.push((keys::archived_texts(&self.root.id) + &id, text.to_owned()));
            ArchivedText { id, digest: digest.clone(), bytes: text.len() }
        });
        archived.clone()
    }

    /// Drops the oldest revisions, but never the last good one. The moves of those since a snapshot
    /// are needed to restore it, so these lose only their texts.
    fn prune(
        &mut self,
        incoming: &DefinitionId,
        all: &[Revision],
        oldest_snapshot: Option<u64>,
        room: usize,
    ) {
        let (root, last_good) = (self.root, all.iter().rfind(|it| it.is_good()));
        let mut kept = HashSet::from([incoming, &root.definition]);
        kept.extend(root.last_good.iter().chain(last_good.map(|it| &it.definition)));
        let mut texts = HashSet::new();
        let mut weigh = |id: &DefinitionId| {
            let own = self.archives.get(id).into_iter().flat_map(Archive::texts);
            own.filter(|it| texts.insert(&it.id)).map(|it| it.bytes).sum::<usize>()
        };
        kept.iter().for_each(|id| _ = weigh(id));
        let (mut bytes, mut old) = (0, Vec::new());
        for (age, revision) in all.iter().rev().filter(|it| it.is_defining()).enumerate() {
            bytes += weigh(&revision.definition);
            if age + 1 < KEPT && bytes <= room {
                kept.insert(&revision.definition);
            } else if age > 0 && last_good.is_none_or(|good| good.number != revision.number) {
                old.push(revision);
            }
        }
        let needed_since = oldest_snapshot.into_iter().chain(last_good.map(|it| it.number)).min();
        old.retain(|it| {
            it.provenance.moved.is_empty() || needed_since.is_none_or(|n| it.number < n)
        });
        let dropped = &mut self.upkeep.dropped;
        dropped.extend(old.iter().map(|it| keys::revision(&root.id, it.number)));
        let (stay, go): (Vec<_>, Vec<_>) = self.archives.iter().partition(|it| kept.contains(it.0));
        dropped.extend(go.iter().map(|(id, _)| keys::archives(&root.id) + id));
        let mut seen =
            HashSet::<_>::from_iter(stay.iter().flat_map(|it| it.1.texts()).map(|it| &it.id));
        let unused = go.iter().flat_map(|it| it.1.texts()).filter(|it| seen.insert(&it.id));
        dropped.extend(unused.map(|it| keys::archived_texts(&root.id) + &it.id));
    }
}

/// The name and the text of a definition's template.
pub(crate) fn template_of(
    definition: &Definition,
    files: &BTreeMap<String, String>,
) -> (String, String) {
    match &definition.template {
        Source::Text { name, text } => (name.clone(), text.clone()),
        Source::File(name) => (name.clone(), files.get(name).cloned().unwrap_or_default()),
    }
}

/// What a root stack was given for one of its definitions, secrets and all, if that is still kept.
pub(crate) async fn submission(context: &Context, id: &DefinitionId) -> Result<Option<Submission>> {
    let (root, store) = (context.stack.record(), &context.host().store);
    let Some(archive) = store.get::<Archive>(&(keys::archives(&root.id) + id)).await? else {
        if root.definition != *id && root.last_good.as_ref() != Some(id) {
            return Ok(None);
        }
        let (definition, library) = context.sources_of(id).await?;
        let (template_name, template) = template_of(&definition, library.files());
        let (environment, files) = (definition.environment, library.files().clone());
        return Ok(Some(Submission { template_name, template, environment, files }));
    };
    let mut texts = HashMap::new();
    for ArchivedText { id, .. } in archive.texts() {
        let key = keys::archived_texts(&root.id) + id;
        let Some(text) = store.get::<String>(&key).await? else { return Ok(None) };
        texts.insert(id, text);
    }
    let text = |archived: &ArchivedText| texts.get(&archived.id).cloned().unwrap_or_default();
    let environment = serde_json::from_str(&text(&archive.environment))
        .map_err(|error| Error::Store(format!("an archived environment is damaged: {error}")))?;
    Ok(Some(Submission {
        template_name: archive.template_name.clone(),
        template: text(&archive.template),
        environment,
        files: archive.files.iter().map(|(name, file)| (name.clone(), text(file))).collect(),
    }))
}
