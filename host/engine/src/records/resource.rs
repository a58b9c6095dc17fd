//! The record of one incarnation of a resource. A replacement is a new incarnation
//! under the same name, so the old one can be deleted last or brought back.

use std::collections::HashSet;
use std::ops::Range;

use cresset_contract::{Object, Owned};
use cresset_sandbox::ResourceType;
use cresset_template::{DeletionPolicy, Hook, map_weight};
use jiff::Timestamp;
use schemars::JsonSchema;
use semver::Version;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::claims::{Claims, Watchlist};
use super::doubt::Doubt;
use super::ledger::Ledger;
use super::life::Life;
use super::stack::StackRecord;
use super::task::Task;
use super::texts::{Field, Gap, has_long_text};
use crate::ids::{Epoch, ResourceId, StackId, TypeName};
use crate::secrets::Secrets;
use crate::text::{is_default, physical_name};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ResourceRecord {
    pub id: ResourceId,
    pub name: String,
    pub driver: Driver,
    pub created_at: Timestamp,
    pub life: Life,
    /// Grows when its life or its metadata changes, for peers that wait on it.
    pub revision: u64,
    /// What its last create or update reached: with defaults, and as the plugin translated them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub properties: Object,
    /// The incarnations that must outlive it, in any stack of the tree.
    #[serde(default, skip_serializing_if = "is_default")]
    pub requires: Vec<ResourceId>,
    pub spec: Spec,
    #[serde(default, skip_serializing_if = "is_default")]
    pub history: History,
    #[serde(default, skip_serializing_if = "is_default")]
    pub kept: Kept,
    #[serde(default, skip_serializing_if = "is_default")]
    pub ledger: Ledger,
    #[serde(default, skip_serializing_if = "is_default")]
    pub claims: Claims,
    #[serde(default, skip_serializing_if = "is_default")]
    pub software: SoftwareLinks,
    /// The positions of the messages that wait in its inbox.
    #[serde(default, skip_serializing_if = "is_default")]
    pub inbox: Range<u64>,
    /// The bytes of those that have come since it was last empty.
    #[serde(default, skip_serializing_if = "is_default")]
    pub inbox_bytes: u64,
    /// Where its long texts belong. Only a record as it is stored has any.
    #[serde(default, skip_serializing_if = "is_default")]
    pub gaps: Vec<Gap>,
}

/// What the template says of a resource, apart from its properties. It is kept here so
/// that a delete never needs the template.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Spec {
    /// As the template writes it.
    pub type_name: String,
    /// A digest of its type, values and `depends_on` as the template writes them.
    #[serde(skip_serializing_if = "is_default")]
    pub written: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub metadata: Object,
    #[serde(skip_serializing_if = "is_default")]
    pub update_policy: Object,
    #[serde(skip_serializing_if = "is_default")]
    pub deletion_policy: DeletionPolicy,
    #[serde(skip_serializing_if = "is_default")]
    pub external_id: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub hooks: Vec<Hook>,
    /// The names of the siblings that its properties refer to.
    #[serde(skip_serializing_if = "is_default")]
    pub peers: Vec<String>,
    /// Texts that its plugin put in the properties. They give it no rights.
    #[serde(skip_serializing_if = "is_default")]
    pub plugin_texts: Vec<String>,
    /// Pointers to the properties that are built from secrets.
    #[serde(skip_serializing_if = "is_default")]
    pub sensitive: Vec<String>,
    /// Those secrets, the newest last.
    #[serde(skip_serializing_if = "is_default")]
    pub secrets: Vec<String>,
    /// The secrets that its plugin has named, and its guest's key.
    #[serde(skip_serializing_if = "is_default")]
    pub concealed: Vec<String>,
}

/// So many of a resource's former secrets stay secret, or as many as it has now.
const FORMER_SECRETS: usize = 16;

/// The latest of the old texts that are not among the new ones, and then the new ones.
fn with_former(mut old: Vec<String>, new: &[String]) -> Vec<String> {
    let is_new: HashSet<_> = new.iter().collect();
    old.retain(|text| !is_new.contains(text));
    old.drain(..old.len().saturating_sub(FORMER_SECRETS.max(new.len())));
    old.extend_from_slice(new);
    old
}

impl Spec {
    /// Takes on a newer one. What was secret stays so for a while, since the cloud may still
    /// quote it.
    pub fn renew(&mut self, new: &Self) {
        let old = std::mem::replace(self, new.clone());
        self.sensitive = with_former(old.sensitive, &new.sensitive);
        self.secrets = with_former(old.secrets, &new.secrets);
        self.concealed = old.concealed;
    }

    /// Takes on new metadata, with the secrets that are in use from now on.
    pub fn renew_metadata(&mut self, metadata: Object, secrets: &[String]) {
        self.secrets = with_former(std::mem::take(&mut self.secrets), secrets);
        self.metadata = metadata;
    }
}

/// What the next update needs to know of earlier operations.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct History {
    /// The root stack's epoch when it was begun.
    #[serde(skip_serializing_if = "is_default")]
    pub born: Epoch,
    /// A digest of the properties as the template gave them, before the plugin saw them.
    #[serde(skip_serializing_if = "is_default")]
    pub fingerprint: Option<String>,
    /// The properties of an update that failed, which may hold in part.
    #[serde(skip_serializing_if = "is_default")]
    pub attempted: Option<Box<Object>>,
    #[serde(skip_serializing_if = "is_default")]
    pub baseline: Option<Box<Baseline>>,
    #[serde(skip_serializing_if = "is_default")]
    pub before_upgrade: Option<Box<BeforeUpgrade>>,
    /// The last epoch in which a task changed its objects.
    #[serde(skip_serializing_if = "is_default")]
    pub changed: Option<Epoch>,
    /// How many times in a row its plugin has failed to pass new metadata on to its guest.
    #[serde(skip_serializing_if = "is_default")]
    pub failed_notices: u32,
    /// The path of a resource that was retained while it was using this one.
    #[serde(skip_serializing_if = "is_default")]
    pub retained_user: Option<String>,
    /// Deleting this one would take that resource's object with it.
    #[serde(skip_serializing_if = "is_default")]
    pub holds_retained: bool,
    /// Its plugin has read a software config that was made from a secret.
    #[serde(skip_serializing_if = "is_default")]
    pub has_read_secrets: bool,
    /// What the last check found changed. It is only ever shown.
    #[serde(skip_serializing_if = "is_default")]
    pub drift: Vec<Drift>,
    #[serde(skip_serializing_if = "is_default")]
    pub imported: Option<Imported>,
    /// If it leaves before a commit has kept it, its objects stay in the cloud.
    #[serde(skip_serializing_if = "is_default")]
    pub is_lent: bool,
    /// For an external resource whose object was once its name's own: the private data from then,
    /// which an import starts from.
    #[serde(skip_serializing_if = "is_default")]
    pub former_data: Object,
    /// A signal set off its create, so it has been in service from the start.
    #[serde(skip_serializing_if = "is_default")]
    pub is_from_signal: bool,
}

/// How an incarnation came by an object that was made elsewhere.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Imported {
    /// The id, as the user gave it.
    pub id: String,
    /// The object has yet to be brought in line with the properties.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_as_found: bool,
}

/// Where an incarnation was before its first move. Its plugin and its guest go on using these
/// names, which may stand in the cloud and in signed URLs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Birthplace {
    pub stack_id: StackId,
    pub stack_name: String,
    pub resource_name: String,
    /// The name of each stack above, and of its resource that leads down.
    pub above: Vec<(String, String)>,
}

/// What an incarnation was before its first update in an epoch. Until the next commit, that
/// is what a rollback or another try starts from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Baseline {
    pub epoch: Epoch,
    /// A digest of the properties.
    pub digest: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub deletion_policy: DeletionPolicy,
    /// For a resource that is nothing but its child stack.
    pub holder: Option<HolderState>,
}

/// An incarnation's state as an earlier version of its plugin stored it. Until the next commit, a
/// rollback or another update can go back to that version.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct BeforeUpgrade {
    pub epoch: Epoch,
    pub pin: PluginPin,
    pub properties: Object,
    pub attributes: Object,
    pub data: Object,
}

/// The state of a plugin's resource that reaches no cloud, and so can simply be put back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct HolderState {
    pub properties: Object,
    pub data: Object,
}

/// What an incarnation's tasks have left with the host.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Kept {
    #[serde(skip_serializing_if = "is_default")]
    pub physical_id: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub reference: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub attributes: Object,
    #[serde(skip_serializing_if = "is_default")]
    pub data: Object,
    /// The plugin's layer of the metadata.
    #[serde(skip_serializing_if = "is_default")]
    pub metadata: Object,
    /// What it has put in that layer since, one key at a time.
    #[serde(skip_serializing_if = "is_default")]
    pub entries: Entries,
    /// Names in the properties, each with the id that it was found to mean. The
    /// object stays referred to when it is renamed.
    #[serde(skip_serializing_if = "is_default")]
    pub found: Vec<(String, String)>,
    /// Names in the properties under which it has put something with its marker. They stay
    /// referred to, or it could not take that away.
    #[serde(skip_serializing_if = "is_default")]
    pub written: std::collections::BTreeSet<String>,
    /// The names of the peers that it has signalled.
    #[serde(skip_serializing_if = "is_default")]
    pub signalled: std::collections::BTreeSet<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub watched: Watchlist,
    #[serde(skip_serializing_if = "is_default")]
    pub child: Option<StackId>,
    /// The access key of its guest.
    #[serde(skip_serializing_if = "is_default")]
    pub guest: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub birthplace: Option<Box<Birthplace>>,
}

/// The totals of an incarnation's [`MetadataEntry`]s.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Entries {
    pub bytes: u64,
    /// How often the plugin has changed its layer.
    pub changes: u64,
    /// That count after the last change which its peers had to hear of at once.
    pub last_urgent: u64,
}

impl Entries {
    pub fn note_change(&mut self, is_urgent: bool) {
        self.changes += 1;
        if is_urgent {
            self.last_urgent = self.changes;
        }
    }

    /// Whether so many changes, or one that is urgent, have followed those that a peer has seen.
    pub fn has_news(&self, seen: u64, more: u64) -> bool {
        self.changes >= seen.saturating_add(more) || self.last_urgent > seen
    }
}

/// One key of a plugin's layer of metadata. It is stored by itself, so that a thousand signals
/// to a handle do not each write all the earlier ones again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct MetadataEntry {
    /// Orders the keys as they first came.
    pub position: u64,
    pub key: String,
    pub value: Value,
}

/// An incarnation's ties to the records of the `software` module.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SoftwareLinks {
    /// The ids of the configs and deployments that it made.
    pub made: Vec<String>,
    /// The server id whose deployments show in its metadata.
    pub server: Option<String>,
    /// The position in its inbox of the last notice that they have changed.
    #[serde(skip_serializing_if = "is_default")]
    pub last_notice: Option<u64>,
}

impl ResourceRecord {
    /// The memory of one with no values, and of what holds it.
    pub const LEAST_WEIGHT: usize = 1_500;

    /// An incarnation that nothing has been done to.
    pub fn new(name: &str, type_name: &str, driver: Driver) -> Self {
        Self {
            id: ResourceId::generate(),
            name: name.to_owned(),
            driver,
            created_at: Timestamp::now(),
            life: Life::new(),
            revision: 0,
            properties: Object::new(),
            requires: Vec::new(),
            spec: Spec { type_name: type_name.to_owned(), ..Spec::default() },
            history: History::default(),
            kept: Kept::default(),
            ledger: Ledger::default(),
            claims: Claims::default(),
            software: SoftwareLinks::default(),
            inbox: 0..0,
            inbox_bytes: 0,
            gaps: Vec::new(),
        }
    }

    /// What `get_resource` gives.
    pub fn reference(&self) -> &str {
        self.kept.reference.as_deref().or(self.kept.physical_id.as_deref()).unwrap_or(&self.name)
    }

    /// Where it was made, given the stack that it is in.
    pub fn birthplace(&self, stack: &StackRecord) -> Birthplace {
        let names = |it: &super::Parent| (it.stack_name.clone(), it.resource_name.clone());
        self.kept.birthplace.as_deref().cloned().unwrap_or_else(|| Birthplace {
            stack_id: stack.id.clone(),
            stack_name: stack.name.clone(),
            resource_name: self.name.clone(),
            above: stack.parents.iter().map(names).collect(),
        })
    }

    /// The name for its object or its child stack, where the template gives none.
    pub fn physical_name(&self, stack: &StackRecord) -> String {
        match &self.kept.birthplace {
            Some(born) => physical_name(&born.stack_name, &born.resource_name, &self.id),
            None => physical_name(&stack.name, &self.name, &self.id),
        }
    }

    /// Itself under another name, once it has left a stack.
    pub fn renamed(&self, name: &str, left: &StackRecord) -> Self {
        let mut renamed = Self { name: name.to_owned(), ..self.clone() };
        renamed.kept.birthplace = Some(Box::new(self.birthplace(left)));
        renamed
    }

    /// Whether it is an import whose object may still differ from its properties.
    pub fn is_as_found(&self) -> bool {
        self.history.imported.as_ref().is_some_and(|it| it.is_as_found)
    }

    pub fn note_in_line(&mut self) {
        self.history.imported.iter_mut().for_each(|it| it.is_as_found = false);
    }

    /// Whether it stands for an object that a user names so, and is no mere reader of it.
    pub fn is_owner_of(&self, id: &str) -> bool {
        let imported = self.history.imported.as_ref().map(|it| &*it.id);
        self.life.is_made()
            && self.spec.external_id.is_none()
            && [self.kept.physical_id.as_deref(), imported].contains(&Some(id))
    }

    /// The properties that it has, or is being updated to.
    pub fn newest_properties(&self) -> &Object {
        match self.life.task() {
            Some(Task::Update(update)) => &update.new,
            _ => &self.properties,
        }
    }

    /// The incarnations that it uses, counting those of an update under way.
    pub fn all_required(&self) -> impl Iterator<Item = &ResourceId> {
        let coming = match self.life.task() {
            Some(Task::Update(update)) => &update.requires[..],
            _ => &[],
        };
        self.requires.iter().chain(coming)
    }

    /// Whether its task is creating or updating a child stack, or is about to.
    pub fn is_reshaping_a_child(&self) -> bool {
        let has_child = self.kept.child.is_some() || self.driver == Driver::Template;
        has_child && matches!(self.life.task(), Some(Task::Create | Task::Update(_)))
    }

    /// Whether there is anything to read of it. A failed group has members to show, and a
    /// failed deployment its output.
    pub fn has_something_to_show(&self) -> bool {
        self.life.is_made() || self.kept.child.is_some() || !self.software.made.is_empty()
    }

    /// Whether its plugin wants a message when its metadata changes, to pass that on to a guest.
    pub fn relays_metadata(&self) -> bool {
        self.software.server.is_some()
    }

    /// Its baseline, unless the root stack has committed since.
    pub fn baseline(&self, epoch: Epoch) -> Option<&Baseline> {
        self.history.baseline.as_deref().filter(|baseline| baseline.epoch == epoch)
    }

    /// All that it knows to be secret.
    pub fn secrets(&self) -> Secrets {
        let mut secrets = Secrets::from_iter(self.spec.secrets.iter().chain(&self.spec.concealed));
        secrets.add_at(&self.properties, &self.spec.sensitive);
        if let Some(Task::Update(update)) = self.life.task() {
            secrets.add_at(&update.new, &self.spec.sensitive);
        }
        secrets
    }

    /// Whether its plugin has been given a secret, in whatever form.
    pub fn has_secret_inputs(&self) -> bool {
        !self.spec.sensitive.is_empty()
            || !self.spec.secrets.is_empty()
            || self.history.has_read_secrets
    }

    /// Its physical id, fit to show. That may be a name, which may have been built from a secret.
    pub fn shown_physical_id(&self) -> Option<String> {
        self.kept.physical_id.as_deref().map(|id| self.secrets().scrub(id))
    }

    /// About how many bytes of memory it takes.
    pub fn weight(&self) -> usize {
        let Self { spec, kept, history, .. } = self;
        let mut maps = vec![&self.properties, &spec.metadata];
        maps.extend([&kept.attributes, &kept.data, &kept.metadata]);
        maps.extend(history.attempted.as_deref());
        if let Some(Task::Update(update)) = self.life.task() {
            maps.push(&update.new);
        }
        let texts = spec.secrets.iter().chain(&spec.concealed).chain(&spec.peers).map(String::len);
        Self::LEAST_WEIGHT
            + maps.into_iter().map(map_weight).sum::<usize>()
            + texts.chain(self.requires.iter().map(|id| id.len())).map(|it| it + 32).sum::<usize>()
    }

    /// The maps whose long texts are stored apart from it.
    pub fn fields_mut(&mut self) -> Vec<(Field, &mut Object)> {
        let Self { properties, kept, history, life, .. } = self;
        let mut all =
            vec![(Field::Properties, properties), (Field::Attributes, &mut kept.attributes)];
        all.extend(history.attempted.as_deref_mut().map(|map| (Field::Attempted, map)));
        let holder = history.baseline.as_mut().and_then(|baseline| baseline.holder.as_mut());
        all.extend(holder.map(|holder| (Field::Baseline, &mut holder.properties)));
        if let Some(update) = life.update_mut() {
            all.extend(update.from.as_mut().map(|map| (Field::UpdateFrom, map)));
            all.push((Field::UpdateNew, &mut update.new));
        }
        all
    }

    /// Whether it is worth looking through those. The others hold earlier forms of these.
    pub fn has_long_texts(&self) -> bool {
        [&self.properties, self.newest_properties(), &self.kept.attributes]
            .into_iter()
            .any(has_long_text)
    }

    /// The doubts that no task is going to settle, and those that may yet make a twin.
    pub fn outstanding_doubts(&self) -> Vec<Doubt> {
        let is_left = |doubt: &&Doubt| doubt.is_outstanding() && self.life.running().is_none();
        let shown = |doubt: &Doubt| Doubt { contents: Default::default(), ..doubt.clone() };
        self.ledger.doubts.iter().filter(is_left).map(shown).collect()
    }

    /// Adds an object to the ledger, once.
    pub fn own(&mut self, object: Owned) {
        if self.ledger.objects.contains(&object) {
            return;
        }
        if let Some(progress) = self.life.progress_mut() {
            progress.made.push(object.clone());
        }
        self.ledger.objects.push(object);
    }

    /// Takes an object out of the ledger.
    pub fn release(&mut self, object: &Owned) {
        if self.ledger.release(object)
            && let Some(progress) = self.life.progress_mut()
        {
            progress.released.push(object.clone());
        }
    }
}

/// What carries out a resource's tasks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Driver {
    Plugin(PluginPin),
    /// A nested template, which the host applies as a child stack.
    Template,
}

impl Driver {
    /// The driver of a plugin's type, or with none that of a nested template.
    pub fn of(plugin: Option<&ResourceType>) -> Self {
        plugin.map_or(Self::Template, |plugin| {
            Self::Plugin(PluginPin {
                type_name: plugin.manifest.name.as_str().into(),
                version: plugin.version.clone(),
                digest: plugin.digest.clone(),
            })
        })
    }

    pub fn pin(&self) -> Option<&PluginPin> {
        match self {
            Self::Plugin(pin) => Some(pin),
            Self::Template => None,
        }
    }

    /// Whether both are the same type, in any version, or both are nested templates.
    pub fn is_like(&self, other: &Self) -> bool {
        self.pin().map(|pin| &pin.type_name) == other.pin().map(|pin| &pin.type_name)
    }
}

/// The exact component that last wrote a resource's state.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct PluginPin {
    pub type_name: TypeName,
    pub version: Version,
    pub digest: String,
}

/// A property whose value in the cloud is not the template's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Drift {
    /// The property.
    pub property: String,
    /// What the template says, with secrets masked.
    pub expected: Value,
    /// What the cloud has, with secrets masked.
    pub actual: Value,
}

/// Where an incarnation is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Location {
    pub root_id: StackId,
    pub stack_id: StackId,
    pub resource_name: String,
    pub resource_id: ResourceId,
}
