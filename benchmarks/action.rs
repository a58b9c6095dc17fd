//! The cost of one action in the sandbox alone: a fresh instance, and a `create` whose calls are
//! answered at once. Prints a label and microseconds, with a tab between them.

use std::time::Instant;

use anyhow::{Context, Result, bail};
use cresset_contract::{Call, Invocation};
use cresset_sandbox::{MemoryBudget, Options, Registry, ResourceType, Step};
use serde_json::{Value, json};

const ROUNDS: usize = 5_000;

async fn act(of: &ResourceType, invocation: &Invocation, budget: &MemoryBudget) -> Result<()> {
    let mut guest = of.start(invocation, budget).await?;
    let mut answer = None;
    loop {
        answer = match guest.resume(answer).await {
            Step::Call(Call::Fact { .. }) => Some(Ok("name".into())),
            Step::Call(_) => Some(Ok(Value::Null)),
            Step::Done(Ok(_)) => return Ok(()),
            other => bail!("the action failed: {other:?}"),
        };
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let builtins = cresset_builtin::components().iter().map(|it| {
        cresset_sandbox::Builtin::embedded((it.name, it.digest, it.manifest), || it.unpack())
    });
    let catalog = Registry::builtin_only(Options::new(builtins)).catalog("");
    let of = catalog.get("OS::Heat::Value").context("the type is missing")?;
    let create = Invocation::Create { properties: serde_json::from_value(json!({"value": 1}))? };
    let budget = MemoryBudget::new(u64::MAX);

    let mut times = Vec::with_capacity(ROUNDS);
    for _ in 0..ROUNDS {
        let started = Instant::now();
        act(&of, &create, &budget).await?;
        times.push(started.elapsed());
    }
    times.sort_unstable();
    println!("a fresh instance and one `create`, median\t{}", times[ROUNDS / 2].as_micros());
    Ok(())
}
