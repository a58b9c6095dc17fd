//! The sandbox and the registry, with real components and no engine.

// Clippy allows this in tests, but does not count their helpers among them.
#![allow(clippy::unwrap_used)]

mod instances;
mod pool;
mod registry;

use std::path::Path;

use cresset_contract::{Answer, Call, Invocation};
use cresset_sandbox::{MemoryBudget, Options, ResourceType, Step};
use serde_json::{Value, json};

const PUPPET: &[u8] = include_bytes!("../../../../tests/plugins/puppet.wasm");

fn options(policy: &str) -> Options {
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("code");
    Options { policy: toml::from_str(policy).unwrap(), cache: Some(cache), ..Options::default() }
}

fn wrap(component: &[u8], name: &str, version: &str, of: &Value) -> Vec<u8> {
    let manifest = json!({"format": 1, "name": name, "version": version, "types": [of]});
    let manifest = serde_json::from_value(manifest).unwrap();
    cresset_pack::file::with_manifest(component, &manifest).unwrap()
}

fn create(steps: Value) -> Invocation {
    let script = json!({"create": steps}).to_string();
    Invocation::Create { properties: [("script".to_owned(), script.into())].into_iter().collect() }
}

/// Drives an instance to its end.
async fn drive(
    of: &ResourceType,
    invocation: &Invocation,
    mut host: impl FnMut(Call) -> Answer,
) -> Step {
    let budget = MemoryBudget::new(u64::MAX);
    let mut instance = of.start(invocation, &budget).await.unwrap();
    let mut step = instance.resume(None).await;
    while let Step::Call(call) = step {
        step = instance.resume(Some(host(call))).await;
    }
    assert_eq!(budget.used(), 0, "an ended instance holds no memory");
    step
}
