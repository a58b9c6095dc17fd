//! The contract's imports. Each turns its arguments into a [`Call`], suspends the
//! instance, and turns the answer into its result.

use cresset_contract::{self as contract, Answer, Call, Owned};
use serde::de::DeserializeOwned;
use serde_json::Value;
use wasmtime::Result;
use wasmtime::component::{ComponentNamedList, Lift, Linker, LinkerInstance, Lower};

use super::abi::{self, Pairs, parse};
use super::state::{State, certain};

type Fallible<T> = (std::result::Result<T, abi::Error>,);

pub fn link(linker: &mut Linker<State>) -> Result<()> {
    cloud(&mut Interface::of(linker, "cloud")?)?;
    context(&mut Interface::of(linker, "context")?)?;
    stacks(&mut Interface::of(linker, "stacks")?)?;
    peers(&mut Interface::of(linker, "peers")?)?;
    signals(&mut Interface::of(linker, "signals")?)?;
    configs(&mut Interface::of(linker, "configs")?)
}

/// The name under which a component imports or exports one of the contract's interfaces.
pub fn qualified(interface: &str) -> String {
    format!("cresset:plugin/{interface}@1.0.0")
}

fn cloud(it: &mut Interface<'_>) -> Result<()> {
    it.bind("send", response, |(request,): (abi::Request,)| Ok(Call::Send(request.lift()?)))?;
    it.bind("settle", nothing, |()| Ok(Call::Settle))?;
    it.bind("marker", plain::<String>, |(key,)| Ok(Call::Marker { key }))?;
    it.bind("find-marked", typed::<Option<String>>, |(kind, marker)| {
        Ok(Call::FindMarked { kind, marker })
    })?;
    it.bind("find", typed::<String>, |(kind, name_or_id)| Ok(Call::Find { kind, name_or_id }))?;
    it.bind("list-all", json, |(kind, query): (String, Pairs)| Ok(Call::ListAll { kind, query }))?;
    it.bind("wait", json, |(condition, timeout_ms): (String, _)| {
        Ok(Call::Wait { condition: parse("a condition", &condition)?, timeout_ms })
    })?;
    it.bind("service", json, |(name,)| Ok(Call::Service { name }))?;
    it.bind("lock", done, |(service, id)| Ok(Call::Lock { service, id }))?;
    it.bind("unlock", nothing, |(service, id)| Ok(Call::Unlock { service, id }))
}

fn context(it: &mut Interface<'_>) -> Result<()> {
    it.bind("fact", plain_json, |(name,)| Ok(Call::Fact { name }))?;
    it.bind("set-physical-id", done, |(id,)| Ok(Call::SetPhysicalId(id)))?;
    it.bind("ledger", plain::<Vec<abi::Owned>>, |()| Ok(Call::Ledger))?;
    it.bind("release", done, |(kind, id)| Ok(Call::Release(Owned { kind, id })))?;
    it.bind("claim", done, |(kind, id)| Ok(Call::Claim(Owned { kind, id })))?;
    it.bind("watch", json, |(ids,)| Ok(Call::Watch { ids }))?;
    it.bind("get-data", plain_json, |(key,)| Ok(Call::GetData { key }))?;
    it.bind("set-data", done, |(key, value): (String, String)| {
        Ok(Call::SetData { key, value: parse("private data", &value)? })
    })?;
    it.bind("conceal", done, |(secret,)| Ok(Call::Conceal(secret)))?;
    it.bind("metadata", plain_json, |()| Ok(Call::Metadata))?;
    it.bind("set-metadata", done, |(layer,): (String,)| {
        Ok(Call::SetMetadata(parse("metadata", &layer)?))
    })?;
    it.bind("put-metadata", done, |(key, value, is_urgent): (_, String, _)| {
        Ok(Call::PutMetadata { key, value: parse("metadata", &value)?, is_urgent })
    })?;
    it.bind("now", plain::<u64>, |()| Ok(Call::Now))?;
    it.bind("sleep", done, |(milliseconds,)| Ok(Call::Sleep { milliseconds }))?;
    it.bind("log", nothing, |(level, message)| Ok(Call::Log { level, message }))?;
    it.bind("progress", nothing, |(message,)| Ok(Call::Progress(message)))?;
    it.0.func_wrap_async("random", |mut store, (length,): (u32,)| {
        Box::new(async move { Ok((store.data_mut().random(length.into()).await?,)) })
    })
}

fn stacks(it: &mut Interface<'_>) -> Result<()> {
    it.bind("apply", typed::<String>, |(child,): (String,)| {
        Ok(Call::ApplyChild(parse("a child stack", &child)?))
    })?;
    it.bind("outdated", json, |(child,): (String,)| {
        Ok(Call::OutdatedMembers(parse("a child stack", &child)?))
    })?;
    it.bind("read", json, |()| Ok(Call::ReadChild))?;
    it.bind("output", json, |(name,)| Ok(Call::ChildOutput { name }))?;
    it.bind("references", json, |(members,)| {
        Ok(Call::ChildAttributes { members, path: vec![Value::Null] })
    })?;
    it.bind("attributes", json, |(members, path): (_, String)| {
        Ok(Call::ChildAttributes { members, path: parse("an attribute path", &path)? })
    })?;
    it.bind("file", typed::<String>, |(name,)| Ok(Call::File { name }))?;
    it.bind("delete", done, |()| Ok(Call::DeleteChild))
}

fn peers(it: &mut Interface<'_>) -> Result<()> {
    it.bind("read", json, |(peer,)| Ok(Call::ReadPeer { peer }))?;
    it.bind("wait", json, |(peer, revision, deadline)| {
        Ok(Call::WaitPeer { peer, revision, deadline })
    })?;
    it.bind("outline", json, |(peer,)| Ok(Call::OutlinePeer { peer }))?;
    it.bind("wait-metadata", json, |(peer, seen, more, deadline)| {
        Ok(Call::WaitPeerMetadata { peer, seen, more, deadline })
    })?;
    it.bind("signal", done, |(peer, body): (_, String)| {
        Ok(Call::SignalPeer { peer, body: parse("a signal", &body)? })
    })
}

fn signals(it: &mut Interface<'_>) -> Result<()> {
    it.bind("issue", json, |()| Ok(Call::Issue))?;
    it.bind("receive", message, |(deadline,)| Ok(Call::Receive { deadline }))
}

fn configs(it: &mut Interface<'_>) -> Result<()> {
    it.bind("create-config", typed::<String>, |(config,): (String,)| {
        Ok(Call::CreateConfig(parse("a config", &config)?))
    })?;
    it.bind("get-config", json, |(id,)| Ok(Call::GetConfig { id }))?;
    it.bind("delete-config", done, |(id,)| Ok(Call::DeleteConfig { id }))?;
    it.bind("create-deployment", typed::<String>, |(deployment,): (String,)| {
        Ok(Call::CreateDeployment(parse("a deployment", &deployment)?))
    })?;
    it.bind("get-deployment", json, |(id,)| Ok(Call::GetDeployment { id }))?;
    it.bind("update-deployment", done, |(id, changes): (_, String)| {
        Ok(Call::UpdateDeployment { id, changes: parse("a deployment", &changes)? })
    })?;
    it.bind("accept-deployments", done, |(notify,)| Ok(Call::AcceptDeployments { notify }))
}

struct Interface<'a>(LinkerInstance<'a, State>);

impl<'a> Interface<'a> {
    fn of(linker: &'a mut Linker<State>, name: &str) -> Result<Self> {
        Ok(Self(linker.instance(&qualified(name))?))
    }

    fn bind<P, R>(
        &mut self,
        name: &str,
        result: fn(Answer) -> Result<R>,
        call: fn(P) -> Result<Call>,
    ) -> Result<()>
    where
        P: ComponentNamedList + Lift + Send + 'static,
        R: ComponentNamedList + Lower + 'static,
    {
        self.0.func_wrap_async(name, move |mut store, arguments: P| {
            Box::new(async move { result(store.data_mut().ask(call(arguments)?).await) })
        })
    }
}

fn nothing(answer: Answer) -> Result<()> {
    certain::<serde::de::IgnoredAny>(answer).map(drop)
}

fn plain<T: DeserializeOwned>(answer: Answer) -> Result<(T,)> {
    Ok((certain(answer)?,))
}

fn plain_json(answer: Answer) -> Result<(String,)> {
    Ok((certain::<Value>(answer)?.to_string(),))
}

fn fallible<T>(answer: Answer, convert: fn(Value) -> serde_json::Result<T>) -> Result<Fallible<T>> {
    Ok(match answer {
        Ok(value) => (Ok(convert(value)?),),
        Err(fault) => (Err(fault.into()),),
    })
}

fn done(answer: Answer) -> Result<Fallible<()>> {
    fallible(answer, |_| Ok(()))
}

fn json(answer: Answer) -> Result<Fallible<String>> {
    fallible(answer, |value| Ok(value.to_string()))
}

fn typed<T: DeserializeOwned>(answer: Answer) -> Result<Fallible<T>> {
    fallible(answer, serde_json::from_value)
}

fn response(answer: Answer) -> Result<Fallible<abi::Response>> {
    fallible(answer, |value| serde_json::from_value::<contract::Response>(value).map(Into::into))
}

fn message(answer: Answer) -> Result<Fallible<Option<abi::Message>>> {
    fallible(answer, |value| {
        Ok(serde_json::from_value::<Option<contract::Message>>(value)?.map(Into::into))
    })
}
