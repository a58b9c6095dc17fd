//! A plugin that runs often, and so has its instances in the pool, behaves as it did at first.

use std::sync::Arc;

use cresset_contract::Call;
use cresset_sandbox::{Builtin, MemoryBudget, Registry, ResourceType, Step};
use serde_json::json;

use crate::instances::{puppet, still_host};
use crate::{create, drive, options, wrap};

/// More instances than the pool has seats, and than a plugin starts before it enters the pool.
const CROWD: usize = 50;

#[tokio::test]
async fn a_crowd_of_instances_is_served_in_and_beside_the_pool() {
    let (of, budget) = (puppet(""), MemoryBudget::new(u64::MAX));
    let echo = create(json!([["let", "it", ["context.now"]], ["return", {"out": "${it}"}]]));
    let mut instances = Vec::new();
    for _ in 0..CROWD {
        let mut instance = of.start(&echo, &budget).await.unwrap();
        assert_eq!(instance.resume(None).await, Step::Call(Call::Now));
        instances.push(instance);
    }
    for (number, mut instance) in instances.into_iter().enumerate() {
        let outcome = json!({"reference": null, "attributes": {"out": number}});
        assert_eq!(instance.resume(Some(Ok(json!(number)))).await, Step::Done(Ok(outcome)));
    }
}

#[tokio::test]
async fn no_instance_finds_what_an_earlier_one_left() {
    // It traps unless a low word, a word of a new page and a global are zero, and then sets them.
    let checks = "(drop (memory.grow (i32.const 15)))
        (if (i32.or (global.get $seen) (i32.or (i32.load (i32.const 8)) (i32.load (i32.const 1000000))))
          (then unreachable))
        (global.set $seen (i32.const 1))
        (i32.store (i32.const 8) (i32.const 1))
        (i32.store (i32.const 1000000) (i32.const 1))
        (i32.div_u (i32.const 1) (i32.const 0))";
    let of = minimal("(global $seen (mut i32) (i32.const 0))", checks, "");
    stops_each_time(&of, "divide by zero").await;
}

#[tokio::test]
async fn the_limits_hold_however_often_a_plugin_has_run() {
    let grow = "(table.grow (ref.null func) (i32.const 1000000))";
    stops_each_time(&minimal("(table 1 funcref)", grow, ""), "limit of 1000000 entries").await;
    stops_each_time(&minimal("", "(memory.grow (i32.const 5000))", ""), "memory limit").await;
    let spin = minimal("", "(loop (br 0)) unreachable", "cpu_milliseconds = 5");
    stops_each_time(&spin, "CPU time limit").await;
    let recurse = "(call $deeper) unreachable";
    stops_each_time(&minimal("(func $deeper (call $deeper))", recurse, ""), "call stack limit")
        .await;
    // With two memories it does not fit in the pool.
    stops_each_time(&minimal("(memory 1)", "unreachable", ""), "`unreachable`").await;
}

#[tokio::test]
async fn a_plugin_whose_table_outgrows_the_pool_is_run_again_outside_it() {
    let grow = "(i32.div_u (i32.const 1) (i32.lt_s (table.grow (ref.null func) (i32.const 50000)) (i32.const 0)))";
    let (of, mut starved) = (minimal("(table 1 funcref)", grow, ""), 0);
    for _ in 0..CROWD {
        match drive(&of, &create(json!([])), still_host).await {
            Step::Starved(_) => starved += 1,
            // It divides by zero only if the table has grown.
            step => {
                assert!(matches!(&step, Step::Stopped(why) if why.contains("by zero")), "{step:?}")
            }
        }
    }
    assert!(starved <= 1, "{starved}");
}

/// The smallest plugin, with more items in its module and another body for its exports.
fn minimal(items: &str, body: &str, limits: &str) -> Arc<ResourceType> {
    let text = include_str!("minimal.wat");
    let text = text.replace("(loop (br 0)) unreachable)", &format!("{body}) {items}"));
    let mut options = options(&format!("[limits]\n{limits}"));
    let file = wrap(&wat::parse_str(text).unwrap(), "p", "1.0.0", &json!({"name": "Test::Least"}));
    options.builtins.push(Builtin::from_bytes("p", file).unwrap());
    Registry::builtin_only(options).catalog("any").get("Test::Least").unwrap()
}

async fn stops_each_time(of: &ResourceType, cause: &str) {
    for _ in 0..CROWD {
        let step = drive(of, &create(json!([])), still_host).await;
        assert!(matches!(&step, Step::Stopped(why) if why.contains(cause)), "{cause}: {step:?}");
    }
}
