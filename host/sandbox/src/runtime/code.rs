//! From a component's bytes to linked machine code, by way of the cache.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock};

use cresset_contract::TypeManifest;
use parking_lot::Mutex;
use wasmtime::Engine;
use wasmtime::component::{Component, Linker};

use super::cache::Entry;
use super::exports::Exports;
use super::pool::Seat;
use super::state::State;
use super::worker::{Worker, compile_here};
use super::{tier::Tier, wasi};
use crate::Error;
use crate::error::excerpt;

pub type Bytes = Arc<Cow<'static, [u8]>>;

/// How one plugin is compiled.
#[derive(Debug, Clone, Default)]
pub struct Compiler {
    pub cache: Option<PathBuf>,
    /// None compiles in this process.
    pub worker: Option<Worker>,
    /// Unless the cache has optimised code, it takes what is quickest to make.
    pub is_hasty: bool,
    /// For a plugin that may yet be refused.
    pub trial: Option<Arc<Trial>>,
}

/// Takes what was compiled out of the cache again when it is dropped, unless that is to be kept.
#[derive(Debug, Default)]
pub struct Trial(Mutex<Option<Entry>>);

impl Trial {
    pub fn keep(&self) {
        *self.0.lock() = None;
    }
}

impl Drop for Trial {
    fn drop(&mut self) {
        self.0.get_mut().iter().for_each(Entry::remove);
    }
}

impl Compiler {
    /// `bytes` is awaited only if the cache lacks the code. `project` is the one whose own it is.
    pub async fn prepare(
        &self,
        digest: &str,
        project: Option<&str>,
        types: Vec<Arc<TypeManifest>>,
        bytes: impl Future<Output = Result<Bytes, Error>>,
    ) -> Result<Linked, Error> {
        let (cache, digest, is_hasty) = (self.cache.clone(), digest.to_owned(), self.is_hasty);
        let (tier, lookup) = blocking(move || look_up(cache, &digest, is_hasty)).await?;
        let component = match lookup {
            Lookup::Found(component) => component,
            Lookup::Missing { entry, _lock } => {
                let trial = self.trial.clone();
                trial.iter().for_each(|trial| trial.0.lock().clone_from(&entry));
                let code = self.compile(tier, bytes.await?, project).await?;
                blocking(move || {
                    // Saving goes on if the caller leaves, and the trial must end after it.
                    let _trial = trial;
                    install(&tier.engine, entry, &code)
                })
                .await?
            }
        };
        blocking(move || Linked::new(tier, &component, types)).await
    }

    /// Takes a plugin's code out of the cache.
    pub async fn forget(&self, digest: &str) {
        let (Some(cache), digest) = (self.cache.clone(), digest.to_owned()) else { return };
        let entry = move || Entry::open(&cache, &Tier::optimised().ok()?.engine, &digest).ok();
        // Code that stays behind only takes room until it is pruned.
        let _ = tokio::task::spawn_blocking(move || entry().iter().for_each(Entry::remove)).await;
    }

    async fn compile(
        &self,
        tier: &'static Tier,
        bytes: Bytes,
        project: Option<&str>,
    ) -> Result<Vec<u8>, Error> {
        match &self.worker {
            Some(worker) => worker.compile(&bytes, project).await,
            None => blocking(move || compile_here(&tier.engine, &bytes)).await,
        }
    }
}

enum Lookup {
    Found(Component),
    Missing { entry: Option<Entry>, _lock: Option<std::fs::File> },
}

fn look_up(
    cache: Option<PathBuf>,
    digest: &str,
    is_hasty: bool,
) -> Result<(&'static Tier, Lookup), Error> {
    let entry_in = |tier: &Tier| {
        let cache = cache.as_ref()?;
        Entry::open(cache, &tier.engine, digest)
            .inspect_err(|error| tracing::warn!("not using the cache {}: {error}", cache.display()))
            .ok()
    };
    let load =
        |tier: &Tier, entry: &Option<Entry>| entry.as_ref()?.load(&tier.engine).map(Lookup::Found);
    let mut tier = Tier::optimised()?;
    let mut entry = entry_in(tier);
    if let Some(found) = load(tier, &entry) {
        return Ok((tier, found));
    }
    // The hasty compiler is complete only for this processor.
    if is_hasty && cfg!(target_arch = "x86_64") {
        tier = Tier::hasty()?;
        entry = entry.and_then(|_| entry_in(tier));
    }
    let lock = entry.as_ref().and_then(|entry| entry.lock().ok());
    Ok((tier, load(tier, &entry).unwrap_or(Lookup::Missing { entry, _lock: lock })))
}

/// Prefers the saved file, whose pages processes share and the system can drop.
fn install(engine: &Engine, entry: Option<Entry>, code: &[u8]) -> Result<Component, Error> {
    let saved = entry.and_then(|entry| {
        let unsaved = |error: &_| tracing::warn!("could not cache a plugin's code: {error}");
        entry.save(code).inspect_err(unsaved).ok()?;
        entry.load(engine)
    });
    match saved {
        Some(component) => Ok(component),
        // SAFETY: the code is what wasmtime has just compiled, here or in our own child.
        #[expect(unsafe_code)]
        None => unsafe { Component::deserialize(engine, code) }
            .map_err(|error| Error::host("load a plugin's machine code", error)),
    }
}

/// A plugin's code, ready to run.
pub struct Linked {
    tier: &'static Tier,
    types: Vec<Arc<TypeManifest>>,
    plain: Arc<Exports>,
    pooled: OnceLock<Option<Arc<Exports>>>,
    starts: AtomicUsize,
    pub(super) has_outgrown_pool: Arc<AtomicBool>,
}

impl Linked {
    /// Entering the pool costs about as much as so many starts outside it.
    const STARTS_BEFORE_POOLING: usize = 8;

    fn new(
        tier: &'static Tier,
        component: &Component,
        types: Vec<Arc<TypeManifest>>,
    ) -> Result<Self, Error> {
        let plain = link(&tier.linker, component, &types).map_err(|error| {
            let cause = excerpt(&format!("{error:#}"));
            Error::Invalid(format!("the component does not fit the plugin contract: {cause}"))
        })?;
        let (pooled, starts, has_outgrown_pool) = Default::default();
        Ok(Self { tier, types, plain, pooled, starts, has_outgrown_pool })
    }

    /// The code for one more instance, and its seat if that is in the pool.
    pub(super) fn place(&self) -> (Arc<Exports>, Option<Seat>) {
        match self.in_pool() {
            Some((pooled, seat)) => (pooled, Some(seat)),
            None => (Arc::clone(&self.plain), None),
        }
    }

    fn in_pool(&self) -> Option<(Arc<Exports>, Seat)> {
        if self.starts.fetch_add(1, Relaxed) < Self::STARTS_BEFORE_POOLING
            || self.has_outgrown_pool.load(Relaxed)
        {
            return None;
        }
        let pool = self.tier.pool()?;
        let enter = || link(&pool.linker, &pool.admit(self.plain.component())?, &self.types).ok();
        self.pooled.get_or_init(enter).clone().zip(pool.seat())
    }
}

fn link(
    contract: &Linker<State>,
    component: &Component,
    types: &[Arc<TypeManifest>],
) -> wasmtime::Result<Arc<Exports>> {
    let mut linker = contract.clone();
    wasi::link(&mut linker, component)?;
    Exports::new(linker.instantiate_pre(component)?, types).map(Arc::new)
}

/// Runs work that would hold up the async threads.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Error::host("load a plugin", error))?
}
