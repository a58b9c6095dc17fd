//! Enough of WASI 0.2 for language runtimes to start. There are no files,
//! sockets, arguments or environment. Clocks and randomness are the engine's,
//! so they replay, and standard output and error go to the log.

use std::collections::HashMap;

use cresset_contract::Call;
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{
    Component, ComponentType, Linker, LinkerInstance, Lower, Resource, ResourceType,
};
use wasmtime::{Result, StoreContextMut};

use super::state::{State, certain, stop};
use crate::limits::STREAM_BYTES;

type Interface<'a> = LinkerInstance<'a, State>;
type Handle = Resource<Object>;
type Streamed<T> = (std::result::Result<T, StreamError>,);

const NANOS_PER_MILLI: u64 = 1_000_000;
/// The handle of a pollable that is always ready. Timers count up from it.
const READY: u32 = 0;
const STDOUT: u32 = 1;
const STDERR: u32 = 2;

/// Stands for every WASI resource but pollables. Only streams are ever made.
struct Object;
struct Pollable;

#[derive(Default)]
pub struct Wasi {
    /// When each timer is due, in milliseconds since the Unix epoch.
    timers: HashMap<u32, u64>,
    last_timer: u32,
    last_now: u64,
    /// The unfinished lines of standard output and error.
    lines: [Vec<u8>; 2],
}

#[derive(ComponentType, Lower)]
#[component(variant)]
enum StreamError {
    #[component(name = "last-operation-failed")]
    #[expect(dead_code, reason = "the type must have every case that WASI gives it")]
    Failed(Handle),
    #[component(name = "closed")]
    Closed,
}

#[derive(ComponentType, Lower)]
#[component(record)]
struct Datetime {
    seconds: u64,
    nanoseconds: u32,
}

/// Defines every WASI 0.2 interface that the component imports, whatever its
/// patch version. A function that is not provided stops the instance when called.
pub fn link(linker: &mut Linker<State>, component: &Component) -> Result<()> {
    let engine = component.engine();
    linker.allow_shadowing(true);
    for (name, import) in component.component_type().imports(engine) {
        let wasi = name.strip_prefix("wasi:").and_then(|rest| rest.split_once("@0.2."));
        let (Some((short, _)), ComponentItem::ComponentInstance(wanted)) = (wasi, import.ty) else {
            continue;
        };
        let mut interface = linker.instance(name)?;
        for (item, export) in wanted.exports(engine) {
            match export.ty {
                ComponentItem::Resource(_) => resource(&mut interface, item)?,
                ComponentItem::ComponentFunc(_) => refuse(&mut interface, short, item)?,
                _ => {}
            }
        }
        match short.split_once('/') {
            Some(("cli" | "filesystem", part)) => process(&mut interface, part)?,
            Some(("clocks", part)) => clocks(&mut interface, part)?,
            Some(("io", "poll")) => poll(&mut interface)?,
            Some(("io", "streams")) => streams(&mut interface)?,
            Some(("random", _)) => random(&mut interface)?,
            _ => {}
        }
    }
    Ok(())
}

fn resource(it: &mut Interface<'_>, name: &str) -> Result<()> {
    if name != "pollable" {
        return it.resource(name, ResourceType::host::<Object>(), |_, _| Ok(()));
    }
    it.resource(name, ResourceType::host::<Pollable>(), |mut store, timer| {
        store.data_mut().wasi.timers.remove(&timer);
        Ok(())
    })
}

fn refuse(it: &mut Interface<'_>, interface: &str, function: &str) -> Result<()> {
    let reason = match interface.split('/').next() {
        Some("filesystem") => "plugins have no files",
        Some("sockets" | "http") => "plugins have no sockets",
        _ if interface == "cli/exit" => "a plugin must return, not exit",
        _ => "the host does not provide it",
    };
    let deed = format!("called {function} of wasi:{interface}, but {reason}");
    it.func_new(function, move |_, _, _, _| Err(stop(&deed)))
}

fn process(it: &mut Interface<'_>, part: &str) -> Result<()> {
    let stream = |it: &mut Interface<'_>, number| {
        it.func_wrap(&format!("get-{part}"), move |_, ()| Ok((Handle::new_own(number),)))
    };
    match part {
        "environment" => {
            it.func_wrap("get-environment", |_, ()| Ok((Vec::<(String, String)>::new(),)))?;
            it.func_wrap("get-arguments", |_, ()| Ok((Vec::<String>::new(),)))?;
            it.func_wrap("initial-cwd", |_, ()| Ok((None::<String>,)))
        }
        "preopens" => {
            it.func_wrap("get-directories", |_, ()| Ok((Vec::<(Handle, String)>::new(),)))
        }
        "stdin" => stream(it, 0),
        "stdout" => stream(it, STDOUT),
        "stderr" => stream(it, STDERR),
        "terminal-stdin" | "terminal-stdout" | "terminal-stderr" => {
            it.func_wrap(&format!("get-{part}"), |_, ()| Ok((None::<Handle>,)))
        }
        _ => Ok(()),
    }
}

fn clocks(it: &mut Interface<'_>, part: &str) -> Result<()> {
    if part == "wall-clock" {
        it.func_wrap("resolution", |_, ()| Ok((datetime(1),)))?;
        return it.func_wrap_async("now", |mut store, ()| {
            Box::new(async move { Ok((datetime(now(store.data_mut()).await?),)) })
        });
    }
    it.func_wrap("resolution", |_, ()| Ok((NANOS_PER_MILLI,)))?;
    it.func_wrap_async("now", |mut store, ()| {
        Box::new(async move { Ok((now(store.data_mut()).await?.saturating_mul(NANOS_PER_MILLI),)) })
    })?;
    it.func_wrap("subscribe-instant", |mut store, (when,): (u64,)| {
        Ok((store.data_mut().wasi.timer(when.div_ceil(NANOS_PER_MILLI)),))
    })?;
    it.func_wrap_async("subscribe-duration", |mut store, (length,): (u64,)| {
        Box::new(async move {
            let state = store.data_mut();
            let due = now(state).await?.saturating_add(length.div_ceil(NANOS_PER_MILLI));
            Ok((state.wasi.timer(due),))
        })
    })
}

fn poll(it: &mut Interface<'_>) -> Result<()> {
    it.func_wrap_async("[method]pollable.ready", |mut store, (one,): (Resource<Pollable>,)| {
        Box::new(async move {
            let due = store.data().wasi.due(&one);
            Ok((due == 0 || due <= now(store.data_mut()).await?,))
        })
    })?;
    it.func_wrap_async("[method]pollable.block", |mut store, (one,): (Resource<Pollable>,)| {
        Box::new(async move { first_ready(store.data_mut(), &[one]).await.map(drop) })
    })?;
    it.func_wrap_async("poll", |mut store, (many,): (Vec<Resource<Pollable>>,)| {
        Box::new(async move { Ok((first_ready(store.data_mut(), &many).await?,)) })
    })
}

fn streams(it: &mut Interface<'_>) -> Result<()> {
    fn closed<T>(_: StoreContextMut<'_, State>, _: (Handle, u64)) -> Result<Streamed<T>> {
        Ok((Err(StreamError::Closed),))
    }

    let input = |method: &str| format!("[method]input-stream.{method}");
    let output = |method: &str| format!("[method]output-stream.{method}");
    for blocking in ["", "blocking-"] {
        it.func_wrap(&input(&format!("{blocking}read")), closed::<Vec<u8>>)?;
        it.func_wrap(&input(&format!("{blocking}skip")), closed::<u64>)?;
        it.func_wrap(&output(&format!("{blocking}flush")), |_, _: (Handle,)| Ok(streamed(())))?;
    }
    for name in [input("subscribe"), output("subscribe")] {
        it.func_wrap(&name, |_, _: (Handle,)| Ok((Resource::<Pollable>::new_own(READY),)))?;
    }
    it.func_wrap(&output("check-write"), |_, _: (Handle,)| Ok(streamed(STREAM_BYTES as u64)))?;
    for name in [output("write"), output("blocking-write-and-flush")] {
        it.func_wrap_async(&name, |mut store, (stream, bytes): (Handle, Vec<u8>)| {
            Box::new(
                async move { write(store.data_mut(), stream.rep(), &bytes).await.map(streamed) },
            )
        })?;
    }
    Ok(())
}

fn random(it: &mut Interface<'_>) -> Result<()> {
    async fn number(state: &mut State) -> Result<u64> {
        Ok(state.random(8).await?.iter().fold(0, |number, byte| number << 8 | u64::from(*byte)))
    }

    for kind in ["random", "insecure-random"] {
        it.func_wrap_async(&format!("get-{kind}-bytes"), |mut store, (length,): (u64,)| {
            Box::new(async move { Ok((store.data_mut().random(length).await?,)) })
        })?;
        it.func_wrap_async(&format!("get-{kind}-u64"), |mut store, ()| {
            Box::new(async move { Ok((number(store.data_mut()).await?,)) })
        })?;
    }
    it.func_wrap_async("insecure-seed", |mut store, ()| {
        Box::new(async move {
            let state = store.data_mut();
            Ok(((number(state).await?, number(state).await?),))
        })
    })
}

fn streamed<T>(value: T) -> Streamed<T> {
    (Ok(value),)
}

fn datetime(milliseconds: u64) -> Datetime {
    let nanoseconds = (milliseconds % 1_000 * NANOS_PER_MILLI) as u32;
    Datetime { seconds: milliseconds / 1_000, nanoseconds }
}

/// The engine's time, which for one instance never goes back.
async fn now(state: &mut State) -> Result<u64> {
    let now: u64 = certain(state.ask(Call::Now).await)?;
    state.wasi.last_now = state.wasi.last_now.max(now);
    Ok(state.wasi.last_now)
}

/// Waits for the earliest of the pollables, and gives the positions of those then ready.
async fn first_ready(state: &mut State, pollables: &[Resource<Pollable>]) -> Result<Vec<u32>> {
    let times: Vec<_> = pollables.iter().map(|one| state.wasi.due(one)).collect();
    let earliest = *times.iter().min().ok_or_else(|| stop("polled an empty list"))?;
    if earliest > state.wasi.last_now {
        let milliseconds = earliest.saturating_sub(now(state).await?);
        certain::<()>(state.ask(Call::Sleep { milliseconds }).await)?;
        state.wasi.last_now = state.wasi.last_now.max(earliest);
    }
    let now = state.wasi.last_now;
    Ok((0..).zip(times).filter(|(_, due)| *due <= now).map(|(position, _)| position).collect())
}

async fn write(state: &mut State, stream: u32, bytes: &[u8]) -> Result<()> {
    let is_error = stream == STDERR;
    for byte in bytes {
        let line = &mut state.wasi.lines[usize::from(is_error)];
        line.extend((*byte != b'\n').then_some(byte));
        if *byte == b'\n' || line.len() >= STREAM_BYTES {
            let message = String::from_utf8_lossy(&std::mem::take(line)).into_owned();
            let level = if is_error { "warn" } else { "debug" }.to_owned();
            certain::<()>(state.ask(Call::Log { level, message }).await)?;
        }
    }
    Ok(())
}

impl Wasi {
    fn timer(&mut self, due: u64) -> Resource<Pollable> {
        self.last_timer = self.last_timer.wrapping_add(1).max(READY + 1);
        self.timers.insert(self.last_timer, due);
        Resource::new_own(self.last_timer)
    }

    fn due(&self, pollable: &Resource<Pollable>) -> u64 {
        self.timers.get(&pollable.rep()).copied().unwrap_or(0)
    }
}
