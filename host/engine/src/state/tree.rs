//! One root stack with its nested stacks: the unit that a lease covers.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::panic::AssertUnwindSafe;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use cresset_cloud::Fence;
use cresset_store::{Batch, Lease, Receipt, Scan};
use cresset_template::Library;
use futures::FutureExt;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use tokio_util::sync::CancellationToken;

use super::contents::{Contents, Owner};
use super::index::Index;
use super::load::load;
use super::{ALL_PROJECTS, NOTICES};
use super::{Host, Incarnation, Outlook, Placed, Services, Stack, Write};
use crate::budget::{Account, Tab, TabUse};
use crate::caller::Tenant;
use crate::error::{Error, Result, Stop, Work};
use crate::ids::{Epoch, FilesId, OperationId, ResourceId, StackId, new_id};
use crate::records::{Doubt, Event, Notice, StackRecord, keys};
use crate::text::now;

/// Incarnations, each with its path from the root.
type WithPaths = HashMap<ResourceId, (Vec<String>, Arc<Incarnation>)>;

/// The stacks below one root, loaded as they are needed. With a lease it can be
/// changed, and it lives for as long as any task works on it. Without one it is a
/// reader's private copy.
pub(crate) struct Tree {
    pub host: Arc<Host>,
    pub root_id: StackId,
    lease: Option<Lease>,
    /// The sequence of the last event. Its lock orders all writes.
    last_event: Mutex<u64>,
    contents: Arc<Contents>,
    /// Has the contents count against their project.
    using: OnceLock<Option<TabUse>>,
    /// For a tree that is worked on: its project's account, which paces its tasks.
    pub account: OnceLock<Arc<Account>>,
    /// For a copy that only reads: the stamp of the stack at rest, under which it can be shelved.
    stamp: Option<String>,
    /// A stack in memory has been deleted.
    has_deleted: AtomicBool,
    libraries: Mutex<HashMap<FilesId, Arc<Library>>>,
    /// The services of the latest operation that a member is behind.
    pub services: Mutex<Option<Arc<Services>>>,
    index: Mutex<Option<Index>>,
    /// Held while plugins are asked for their claims, so that each is asked once.
    pub asking: tokio::sync::Mutex<()>,
    /// For one of the root stack's operations. It is worked out when claims first conflict.
    pub outlook: tokio::sync::Mutex<Option<(OperationId, Arc<Outlook>)>>,
    /// The incarnations that have been sent messages, and may not have handled them all.
    pub signalled: Mutex<WithPaths>,
    /// What running tasks say that they are doing, by the resource's path.
    activity: Mutex<BTreeMap<Vec<String>, String>>,
    /// The incarnations whose twins are being watched for.
    pub awaiting_twins: Mutex<HashSet<ResourceId>>,
    /// The last event that the root stack's sinks have been told of, which passes from one of its
    /// operations to the next.
    pub told_to_sinks: Arc<Mutex<u64>>,
    /// How many resources each stack is heading for, and the sum.
    sizes: Mutex<(HashMap<StackId, usize>, usize)>,
    /// Cancelled when this host can no longer work on the tree.
    halt: CancellationToken,
}

impl Tree {
    /// A private copy, which a preview may change in memory.
    pub fn for_reading(host: &Arc<Host>, root_id: &StackId) -> Self {
        Self {
            host: host.clone(),
            root_id: root_id.clone(),
            lease: None,
            last_event: Mutex::new(0),
            contents: Arc::default(),
            using: OnceLock::new(),
            account: OnceLock::new(),
            stamp: None,
            has_deleted: AtomicBool::new(false),
            libraries: Mutex::default(),
            services: Mutex::default(),
            index: Mutex::default(),
            asking: Default::default(),
            outlook: Default::default(),
            signalled: Mutex::default(),
            activity: Mutex::default(),
            awaiting_twins: Mutex::default(),
            told_to_sinks: Arc::default(),
            sizes: Mutex::default(),
            halt: host.lifetime.closing.child_token(),
        }
    }

    /// A copy that must not be changed, since others may share what it holds.
    pub async fn for_showing(host: &Arc<Host>, root_id: &StackId) -> Result<Self> {
        let mut tree = Self::for_reading(host, root_id);
        if host.store.get::<()>(&keys::active(root_id)).await?.is_none() {
            let stamp = tree.read_stamp().await?;
            tree.stamp = (!tree.take_from_shelf(&stamp)).then_some(stamp);
        }
        Ok(tree)
    }

    async fn read_stamp(&self) -> Result<String> {
        Ok(self.host.store.get(&keys::stamp(&self.root_id)).await?.unwrap_or_default())
    }

    fn take_from_shelf(&mut self, stamp: &str) -> bool {
        let contents = self.host.shelf.get(&self.root_id, stamp, &self.host.registry);
        let using = contents.as_ref().and_then(|it| it.owner.get()?.tab.enter().ok());
        let Some((contents, using)) = contents.zip(using) else { return false };
        (self.contents, self.using) = (contents, Some(using).into());
        true
    }

    /// The tree of a lease. It counts as unfinished until it is dropped in good order.
    pub async fn leased(
        host: &Arc<Host>,
        root_id: &StackId,
        lease: Lease,
        is_interrupted: bool,
    ) -> Result<Self> {
        let newest = Scan::prefix(keys::events(root_id)).reverse().limit(1);
        let newest = host.store.scan::<Event>(newest).await?.pop();
        let mut tree = Self::for_reading(host, root_id);
        if !is_interrupted && host.shelf.has(root_id) {
            let stamp = tree.read_stamp().await?;
            tree.take_from_shelf(&stamp);
        }
        host.shelf.remove(root_id);
        tree.lease = Some(lease);
        tree.last_event = Mutex::new(newest.map_or(0, |(_, event)| event.sequence));
        tree.write(|write| write.batch.put(keys::active(root_id), &()));
        Ok(tree)
    }

    /// The tab that its contents are charged to.
    pub(super) fn tab(&self, tenant: &Tenant) -> &Arc<Tab> {
        let Owner { tab, .. } = self.contents.owner.get_or_init(|| {
            let project = self.host.projects.get(tenant);
            let catalog = self.host.registry.catalog(&tenant.project_id);
            Owner { tab: Tab::new(&project.memory), project, catalog }
        });
        self.using.get_or_init(|| tab.enter().ok());
        tab
    }

    /// Refuses to let it grow if it takes all of its project's memory already.
    pub fn check_memory(&self) -> Result<()> {
        self.contents.owner.get().map_or(Ok(()), |owner| owner.tab.check())
    }

    /// Whether this is the copy that is changed, and not one for reading.
    pub fn is_leased(&self) -> bool {
        self.lease.is_some()
    }

    /// Makes one change. It is on disk before any later one is.
    pub fn write<T>(&self, change: impl FnOnce(&mut Write<'_>) -> T) -> T {
        let mut last_event = self.last_event.lock();
        let (before, mut write) = (*last_event, Write::new(&mut last_event));
        let value = change(&mut write);
        let (batch, notices) = write.close(&self.host.outboxes);
        if !batch.is_empty() && self.submit(batch).is_some() {
            self.announce(&notices, *last_event > before);
        }
        value
    }

    /// Tells watchers what a resource or a stack is doing, or that there is nothing more to say.
    pub fn show(&self, path: impl FnOnce() -> Vec<String>, doing: Option<String>) {
        let mut activity = self.activity.lock();
        let has_changed = match doing {
            Some(doing) => activity.insert(path(), doing.clone()) != Some(doing),
            None => !activity.is_empty() && activity.remove(&path()).is_some(),
        };
        if has_changed {
            self.host.store.notify_here(&self.root_id);
        }
    }

    /// What running tasks say that they are doing, by the resource's path.
    pub fn activity(&self) -> Vec<(Vec<String>, String)> {
        self.activity.lock().clone().into_iter().collect()
    }

    /// The sequence of the last event.
    pub fn last_event(&self) -> u64 {
        *self.last_event.lock()
    }

    /// Writes a batch that has conditions, and waits until it is on disk.
    pub async fn write_checked(
        &self,
        change: impl FnOnce(&mut Write<'_>),
    ) -> Result<(), cresset_store::Error> {
        let (receipt, notices) = {
            let mut last_event = self.last_event.lock();
            let mut write = Write::new(&mut last_event);
            change(&mut write);
            let (batch, notices) = write.close(&self.host.outboxes);
            (self.submit(batch), notices)
        };
        receipt.ok_or(cresset_store::Error::Fenced)?.durable().await?;
        self.announce(&notices, true);
        Ok(())
    }

    /// A root stack's id is the topic for its watchers, and a project's for those of its list.
    fn announce(&self, notices: &[Notice], has_events: bool) {
        let store = &self.host.store;
        if has_events {
            store.notify_everywhere(&self.root_id)
        } else {
            store.notify_here(&self.root_id)
        }
        notices.iter().for_each(|notice| self.host.meters.note(notice));
        if let Some(notice) = notices.iter().find(|notice| notice.stack_id == self.root_id) {
            store.notify_everywhere(&notice.tenant.project_id);
            store.notify_everywhere(ALL_PROJECTS);
        }
        if !notices.is_empty() && !self.host.outboxes.is_empty() {
            store.notify(NOTICES, "");
        }
    }

    fn submit(&self, batch: Batch) -> Option<Receipt> {
        let lease =
            self.lease.as_ref().filter(|_| !self.host.lifetime.crashed.load(Ordering::SeqCst))?;
        if let Some(owner) = self.contents.owner.get() {
            owner.project.note_write(&batch);
        }
        Some(lease.submit(batch))
    }

    /// Waits until every change so far would survive a power cut.
    pub async fn sync(&self) -> Result<()> {
        Ok(self.submit(Batch::new()).ok_or(Error::ShuttingDown)?.durable().await?)
    }

    /// Fails if this host can no longer work on the tree.
    pub fn check(&self) -> Result<()> {
        if self.halt.is_cancelled() {
            let interruption = self.host.interruption(&self.root_id);
            return Err(interruption.or(self.check_lease().err()).unwrap_or(Error::ShuttingDown));
        }
        self.check_lease()
    }

    /// Fails if another host may have taken the tree over.
    pub fn check_lease(&self) -> Result<()> {
        Ok(self.lease.as_ref().map_or(Ok(()), Lease::check)?)
    }

    /// Lets requests leave for the cloud only while this host has the lease.
    pub fn fence(self: &Arc<Self>) -> Fence {
        let tree = Arc::downgrade(self);
        Arc::new(move || tree.upgrade().is_some_and(|tree| tree.check_lease().is_ok()))
    }

    /// Waits, unless this host has to stop working on the tree first.
    pub async fn unless_halted<T>(&self, wait: impl Future<Output = T>) -> Work<T> {
        let lost = async {
            match &self.lease {
                Some(lease) => lease.lost().await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            biased;
            () = self.halt.cancelled() => {}
            value = wait => return Ok(value),
            () = lost => {}
        }
        Err(Stop::Interrupted(self.check().err().unwrap_or(Error::ShuttingDown)))
    }

    /// Wraps a task's work, so that a shut-down waits for it, and so that its
    /// interruption or panic leaves the whole tree to be carried on.
    pub fn guard<F>(self: &Arc<Self>, work: F) -> impl Future<Output = Work> + use<F>
    where
        F: Future<Output = Work>,
    {
        let (tree, account) = (self.clone(), self.account.get().cloned());
        self.host.lifetime.tasks.track_future(async move {
            let work = match account {
                Some(account) => account.pace(work).left_future(),
                None => Box::pin(work).right_future(),
            };
            let panicked = || Err(Stop::Interrupted(Error::Internal("a task panicked".into())));
            let result = AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(|_| panicked());
            if let Err(Stop::Interrupted(error)) = &result {
                tree.interrupt(error);
            }
            result
        })
    }

    /// Starts work in the background.
    pub fn spawn(self: &Arc<Self>, work: impl Future<Output = Work> + Send + 'static) {
        tokio::spawn(self.guard(work));
    }

    /// Stops all work on the tree, and leaves it marked as unfinished.
    pub fn interrupt(&self, error: &Error) {
        if !self.halt.is_cancelled() {
            tracing::error!(stack = %self.root_id, %error, "work on a stack was interrupted");
            // A lease that ran out is no news to a watcher: some host is about to take over.
            if self.check_lease().is_ok() || self.host.store.failure().is_some() {
                self.host.leases.interruptions.lock().insert(self.root_id.clone(), error.clone());
            }
            self.halt.cancel();
            self.host.store.notify_here(&self.root_id);
            self.host.lifetime.at_rest.notify_waiters();
        }
    }

    /// Stops all work on the tree, which is no error, and leaves it marked as unfinished.
    pub fn set_aside(&self) {
        self.halt.cancel();
    }

    /// The root stack's epoch. Whoever changes or previews a tree has its root in memory.
    pub fn epoch(&self) -> Epoch {
        self.loaded(&self.root_id).map(|root| root.record().epoch).unwrap_or_default()
    }

    /// Builds the index, unless it has been. That loads every stack of the tree.
    pub async fn build_index(&self) -> Result<()> {
        if self.index.lock().is_some() {
            return Ok(());
        }
        let mut pending = vec![self.root_id.clone()];
        while let Some(id) = pending.pop() {
            let holders = self.stack(&id).await?.map(|stack| stack.holders()).unwrap_or_default();
            pending.extend(holders.iter().filter_map(|holder| holder.kept.child.clone()));
        }
        // Under the write lock, so that no change falls between the scan and the index's start.
        self.write(|_| {
            let stacks: Vec<_> = self.contents.stacks.lock().values().cloned().collect();
            self.index.lock().get_or_insert_with(|| {
                let mut index = Index::default();
                for (stack, incarnation) in
                    stacks.iter().flat_map(|it| std::iter::repeat(it).zip(it.incarnations()))
                {
                    let record = incarnation.record();
                    index.note(&Placed { stack: stack.clone(), incarnation }, &record);
                }
                index
            });
        });
        Ok(())
    }

    /// The index, which must have been built.
    pub fn index(&self) -> MappedMutexGuard<'_, Index> {
        MutexGuard::map(self.index.lock(), Option::get_or_insert_default)
    }

    /// Keeps the index, if there is one, up with a record that has changed.
    pub(super) fn note(&self, placed: Placed) {
        self.note_doubts(&placed.incarnation);
        placed.stack.note(&placed.incarnation.record());
        placed.incarnation.charge_to(self.tab(&placed.stack.record().tenant));
        if let Some(index) = &mut *self.index.lock() {
            index.note(&placed, &placed.incarnation.record());
        }
    }

    fn note_doubts(&self, incarnation: &Arc<Incarnation>) {
        if incarnation.record().ledger.doubts.is_empty() {
            self.contents.doubtful.lock().remove(&incarnation.id);
        } else {
            self.contents.doubtful.lock().insert(incarnation.id.clone(), incarnation.clone());
        }
    }

    /// The requests whose answers were lost, and that may yet land, in the stacks that are in memory.
    pub fn open_doubts(&self) -> Vec<Doubt> {
        let doubtful = Vec::from_iter(self.contents.doubtful.lock().values().cloned());
        let (mut open, now) = (Vec::new(), now());
        for record in doubtful.iter().map(|incarnation| incarnation.record()) {
            open.extend(
                record.ledger.doubts.iter().filter(|it| it.is_lost && it.is_open(now)).cloned(),
            );
        }
        open
    }

    /// Whether no task is running, and no message is waiting, in the stacks that are in memory.
    pub fn is_quiet(&self) -> bool {
        let stacks: Vec<_> = self.contents.stacks.lock().values().cloned().collect();
        stacks.iter().flat_map(|stack| stack.incarnations()).all(|incarnation| {
            let record = incarnation.record();
            record.life.running().is_none() && record.inbox.is_empty()
        })
    }

    /// The records of the stacks that are in memory, among which are all that are at work.
    pub fn loaded_records(&self) -> Vec<Arc<StackRecord>> {
        let stacks: Vec<_> = self.contents.stacks.lock().values().cloned().collect();
        stacks.iter().map(|stack| stack.record()).collect()
    }

    /// A stack that is in memory.
    pub fn loaded(&self, id: &StackId) -> Option<Arc<Stack>> {
        self.contents.stacks.lock().get(id).cloned()
    }

    /// How many resources the stacks that have been read hold.
    pub fn resources_in_memory(&self) -> usize {
        self.contents.stacks.lock().values().map(|stack| stack.name_count()).sum()
    }

    /// A stack of this tree, if it has been stored.
    pub async fn stack(&self, id: &StackId) -> Result<Option<Arc<Stack>>> {
        if let Some(stack) = self.loaded(id) {
            return Ok(Some(stack));
        }
        let Some(record) = self.stored(id).await? else { return Ok(None) };
        self.host.projects.read(&self.host.store, &record.tenant).await?;
        let tab = self.tab(&record.tenant);
        Ok(Some(self.insert(Box::pin(load(record, &self.host.store, tab)).await?)))
    }

    /// The same, but without its resources if they would have to be read from the store.
    pub async fn outline(&self, id: &StackId) -> Result<Option<Arc<Stack>>> {
        if let Some(stack) = self.loaded(id) {
            return Ok(Some(stack));
        }
        Ok(self.stored(id).await?.map(|record| Arc::new(Stack::new(record))))
    }

    async fn stored(&self, id: &StackId) -> Result<Option<StackRecord>> {
        let record = self.host.store.get::<StackRecord>(&keys::stack(id)).await?;
        Ok(record.filter(|record| record.root_id == self.root_id))
    }

    /// Adds a stack, unless another task has just loaded it.
    pub fn insert(&self, stack: Stack) -> Arc<Stack> {
        self.tab(&stack.record().tenant);
        let stack = self
            .contents
            .stacks
            .lock()
            .entry(stack.id.clone())
            .or_insert_with(|| Arc::new(stack))
            .clone();
        stack.incarnations().iter().for_each(|incarnation| self.note_doubts(incarnation));
        stack
    }

    /// One of the root stack's sets of files.
    pub async fn library(&self, id: &FilesId) -> Result<Arc<Library>> {
        if let Some(library) = self.libraries.lock().get(id) {
            return Ok(library.clone());
        }
        let files = self.host.store.get(&(keys::files(&self.root_id) + id)).await?;
        let files = files.ok_or_else(|| Error::Store(format!("the files {id} are missing")))?;
        let library = Arc::new(Library::new(files, self.host.options.limits.clone()));
        Ok(self.libraries.lock().entry(id.clone()).or_insert(library).clone())
    }

    /// Notes that one of its stacks has been deleted.
    pub fn note_deleted(&self, stack_id: &StackId) {
        self.resize(stack_id, 0).ok();
        self.has_deleted.store(true, Ordering::Relaxed);
    }

    /// How many resources its stacks are heading for, as far as they have said.
    pub fn sizes(&self) -> HashMap<StackId, usize> {
        self.sizes.lock().0.clone()
    }

    /// The sum of those.
    pub fn size(&self) -> usize {
        self.sizes.lock().1
    }

    /// Notes how many resources a stack is heading for, unless that takes the
    /// tree past its limits. Plugins can grow child stacks after validation.
    pub fn resize(&self, stack_id: &StackId, resources: usize) -> Result<()> {
        let (sizes, total) = &mut *self.sizes.lock();
        let new_total = *total - sizes.get(stack_id).copied().unwrap_or(0) + resources;
        self.host.options.check_size(new_total, sizes.len())?;
        *total = new_total;
        if resources == 0 {
            sizes.remove(stack_id);
        } else {
            sizes.insert(stack_id.clone(), resources);
        }
        Ok(())
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        if let Some(stamp) = self.stamp.take() {
            self.host.shelf.put(&self.root_id, stamp, &self.contents);
        }
        if self.lease.is_none() {
            return;
        }
        if !self.halt.is_cancelled() {
            if *self.has_deleted.get_mut() {
                self.contents.stacks.lock().retain(|_, it| it.record().deleted_at.is_none());
            }
            let stamp = self.loaded(&self.root_id).map(|_| new_id());
            self.write(|write| {
                write.batch.delete(keys::active(&self.root_id));
                match &stamp {
                    Some(stamp) => write.batch.put(keys::stamp(&self.root_id), stamp),
                    None => write.batch.delete(keys::stamp(&self.root_id)),
                }
            });
            stamp.into_iter().for_each(|it| self.host.shelf.put(&self.root_id, it, &self.contents));
        }
        self.lease = None;
        self.host.store.notify_everywhere(&self.root_id);
        self.host.lifetime.at_rest.notify_waiters();
    }
}
