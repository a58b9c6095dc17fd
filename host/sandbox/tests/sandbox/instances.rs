//! One instance at a time: the contract, the limits and WASI.

use std::sync::Arc;

use cresset_contract::{Answer, Call, Fault, Invocation};
use cresset_sandbox::{Builtin, MemoryBudget, Options, Registry, ResourceType, Step};
use serde_json::{Value, json};

use crate::{PUPPET, create, drive, options, wrap};

const EXPORTS: &str = "validate plan order observe attribute expand upgrade-state update \
    import-existing suspend resume snapshot restore delete-snapshot prepare-replace undo-replace signal";

fn load(component: &[u8], mut options: Options) -> Arc<ResourceType> {
    let exports: Vec<_> = EXPORTS.split(' ').collect();
    let attributes = json!({"out": {}, "list": {"type": "list"}});
    let of = json!({"name": "Test::Puppet", "exports": exports, "attributes": attributes});
    options.builtins.push(Builtin::from_bytes("p", wrap(component, "p", "1.0.0", &of)).unwrap());
    Registry::builtin_only(options).catalog("any").get("Test::Puppet").unwrap()
}

pub fn puppet(limits: &str) -> Arc<ResourceType> {
    load(PUPPET, options(&format!("[limits]\n{limits}")))
}

/// A host whose clock stands at 5 s.
pub fn still_host(call: Call) -> Answer {
    Ok(match call {
        Call::Now => json!(5_000),
        Call::Seed => json!("07".repeat(32)),
        _ => Value::Null,
    })
}

async fn value_of(step: Value, host: impl FnMut(Call) -> Answer) -> Value {
    let steps = json!([["let", "it", step], ["return", {"out": "${it}"}]]);
    match drive(&puppet(""), &create(steps), host).await {
        Step::Done(Ok(outcome)) => outcome["attributes"]["out"].clone(),
        other => panic!("{step}: {other:?}"),
    }
}

#[tokio::test]
async fn each_import_becomes_its_call_and_gets_its_answer() {
    // The step, the call that it makes, the answer, and what the instance sees if that differs.
    let cases: Vec<Value> = serde_json::from_str(include_str!("imports.json")).unwrap();
    for case in cases {
        let mut calls = Vec::new();
        let host = |call| {
            calls.push(json!(call));
            Ok(case[2].clone())
        };
        let seen = value_of(case[0].clone(), host).await;
        assert_eq!(calls, [case[1].clone()]);
        assert_eq!(&seen, case.get(3).unwrap_or(&case[2]), "{}", case[0]);
    }
}

#[tokio::test]
async fn each_export_is_reached_with_its_arguments() {
    let echo = json!([["context.log", "info", "${argument}"]]);
    let script: Value =
        EXPORTS.split(' ').chain(["delete"]).map(|name| (name, echo.clone())).collect();
    let properties = json!({"script": script.to_string()}).to_string();
    // The invocation, the argument that the instance sees, and its result.
    let cases = include_str!("exports.json").replace("\"PROPERTIES\"", &properties);
    for case in serde_json::from_str::<Vec<Value>>(&cases).unwrap() {
        let invocation: Invocation = serde_json::from_value(case[0].clone()).unwrap();
        let mut logged = Vec::new();
        let host = |call| {
            logged.push(call);
            Ok(Value::Null)
        };
        assert_eq!(drive(&puppet(""), &invocation, host).await, Step::Done(Ok(case[2].clone())));
        assert_eq!(logged, [Call::Log { level: "info".into(), message: case[1].to_string() }]);
    }
}

#[tokio::test]
async fn a_fault_reaches_the_instance_or_ends_it() {
    let refuse = |_| Err(Fault::new(Fault::DENIED, "not today"));
    let seen = value_of(json!(["try", ["stacks.read"]]), refuse).await;
    assert_eq!(seen, json!({"error": "denied"}));
    let step = drive(&puppet(""), &create(json!([["context.now"]])), refuse).await;
    assert_eq!(step, Step::Stopped("not today".into()));
}

#[tokio::test]
async fn each_limit_stops_the_instance_and_is_named() {
    let limits = "memory_bytes = 16777216\ncall_bytes = 100000";
    let big = json!(["let", "big", ["text", "x", 100_001]]);
    let cases = [
        (json!([["hoard"]]), "memory limit of 16 MiB"),
        (json!([["recurse"]]), "call stack limit"),
        (json!([["wasi.stderr", "oops\n"], ["trap"]]), "trapped: wasm `unreachable`"),
        (json!([["wasi.stderr", "oops\n"], ["trap"]]), "after it logged: oops"),
        (json!([big, ["context.progress", "${big}"]]), "limit of 100000 bytes"),
        (json!([big, ["return", {"out": "${big}"}]]), "limit of 100000 bytes"),
        (json!([["context.random", 65_537]]), "limit of 65536 random bytes"),
        (json!([["context.set-metadata", "[".repeat(101)]]), "limit of 100 levels"),
        (json!([["cloud.wait", {"until": 1}]]), "a condition that is JSON of the wrong shape"),
        (json!([["cloud.send", "compute", "TRACE", "/"]]), "unknown method \"TRACE\""),
        (json!([["return-text", "{"]]), "is not JSON"),
        (json!([["return", {"list": {}}]]), "\"list\", which is not of the type \"list\""),
        (json!([["return", {"extra": 1}]]), "\"extra\", which is not in its schema"),
        (json!([["wasi.network"]]), "plugins have no sockets"),
        (json!([["wasi.hoard-timers"]]), "handle limit"),
    ];
    for (steps, cause) in cases {
        let step = drive(&puppet(limits), &create(steps), still_host).await;
        assert!(matches!(&step, Step::Stopped(why) if why.contains(cause)), "{cause}: {step:?}");
    }
}

#[tokio::test]
async fn a_spinning_instance_shares_its_thread_until_its_time_is_up() {
    let (hasty, patient) = (puppet("cpu_milliseconds = 50"), puppet("cpu_milliseconds = 86400000"));
    let (spin, quick) = (create(json!([["spin"]])), create(json!([["context.now"]])));
    patient.prepare().await.unwrap();
    let others = async {
        assert!(matches!(drive(&patient, &quick, still_host).await, Step::Done(Ok(_))));
        drive(&hasty, &spin, still_host).await
    };
    tokio::select! {
        biased;
        step = drive(&patient, &spin, still_host) => panic!("{step:?}"),
        step = others => {
            assert_eq!(step, Step::Stopped("the plugin passed its CPU time limit of 50ms".into()));
        }
    }
}

#[tokio::test]
async fn a_tenants_instances_share_one_budget() {
    let (of, waits) = (puppet(""), create(json!([["context.now"]])));
    let gauge = MemoryBudget::new(u64::MAX);
    let mut alone = of.start(&waits, &gauge).await.unwrap();
    alone.resume(None).await;
    let budget = MemoryBudget::new(gauge.used() * 3 / 2);
    let mut first = of.start(&waits, &budget).await.unwrap();
    assert_eq!(first.resume(None).await, Step::Call(Call::Now));
    let step = of.start(&waits, &budget).await.unwrap().resume(None).await;
    assert!(matches!(&step, Step::Stopped(why) if why.contains("a project's plugins")), "{step:?}");
    drop(first);
    assert_eq!(budget.used(), 0);
}

#[tokio::test]
async fn wasi_shows_nothing_of_the_host_and_replays() {
    assert_eq!(value_of(json!(["wasi.environment"]), still_host).await, json!([]));
    assert_eq!(value_of(json!(["wasi.directories"]), still_host).await, json!([]));
    assert_eq!(value_of(json!(["wasi.seconds"]), still_host).await, json!(5));
    assert_eq!(value_of(json!(["nan"]), still_host).await, json!(0x7ff8_0000_0000_0000_u64));

    let mut calls = Vec::new();
    let steps = json!(["all", ["wasi.sleep", 250], ["context.random", 4], ["wasi.random", 4]]);
    let record = |call: Call| {
        calls.push(call.clone());
        still_host(call)
    };
    let bytes = value_of(steps.clone(), record).await;
    assert_eq!(calls, [Call::Now, Call::Now, Call::Sleep { milliseconds: 250 }, Call::Seed]);
    assert_eq!(value_of(steps, still_host).await, bytes);
    assert_ne!(value_of(json!(["wasi.random", 4]), still_host).await, bytes);
}

#[tokio::test]
async fn a_component_that_does_not_fit_is_refused_before_it_runs() {
    let cases = [
        ("(component)", "does not export `create`"),
        (r#"(component (import "acme:shell/run" (instance (export "run" (func)))))"#, "acme:shell"),
        ("(component (core module (func (result i32))))", "malformed"),
    ];
    for (text, cause) in cases {
        let of = load(&wat::parse_str(text).unwrap(), Options::default());
        let message = of.prepare().await.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[tokio::test]
async fn the_cache_is_used_only_while_it_is_private_and_whole() {
    use std::os::unix::fs::PermissionsExt;

    let folder = tempfile::tempdir().unwrap();
    let cache = folder.path().join("code");
    let component = wat::parse_str("(component (core module (func)))").unwrap();
    // It gets as far as linking, so it has been compiled or loaded.
    let prepare = async || {
        let of = load(&component, Options { cache: Some(cache.clone()), ..Options::default() });
        assert!(of.prepare().await.unwrap_err().to_string().contains("does not export"));
    };
    prepare().await;
    let mut paths = std::fs::read_dir(&cache).unwrap().map(|entry| entry.unwrap().path());
    let entry = paths.find(|path| path.extension().unwrap() == "cwasm").unwrap();
    let code = std::fs::read(&entry).unwrap();

    std::fs::write(&entry, &code[..100]).unwrap();
    prepare().await;
    assert_eq!(std::fs::read(&entry).unwrap(), code);

    std::fs::remove_file(&entry).unwrap();
    std::fs::set_permissions(&cache, std::fs::Permissions::from_mode(0o777)).unwrap();
    prepare().await;
    assert!(!entry.exists());
}
