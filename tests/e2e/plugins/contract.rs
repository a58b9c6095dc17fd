//! `plugin test`: it passes a careful plugin, and finds each kind of fault.

use serde_json::{Value, json};

use crate::harness::{Outcome, Site};
use crate::sandbox::puppet::{asking, plugin};

/// A record's create, which survives a lost reply by its marker.
fn careful_create() -> Value {
    let post =
        json!(["cloud.send", "acme-dns", "POST", "/records", {"body": {"note": "${marker}"}}]);
    let settle = json!([
        "all",
        ["let", "found", ["cloud.find-marked", "record", "${marker}"]],
        ["cloud.settle"],
        ["if", "${found}", null, post],
    ]);
    json!([
        ["let", "marker", ["cloud.marker", "record"]],
        ["let", "sent", ["try", post]],
        ["if", "${sent/error}", settle]
    ])
}

/// Tests a plugin for a mock DNS service. The host deletes what the script leaves in the ledger.
fn contract_test(extra_routes: &[&str], script: &Value) -> Outcome {
    let routes = [
        &["acme-dns GET,POST /records", "acme-dns GET,DELETE /records/{own:record}"],
        extra_routes,
    ]
    .concat();
    let mut of = asking("Test::Record", &routes);
    of["capabilities"]["objects"]["record"] = json!({"service": "acme-dns", "path": "/records"});
    let zone = json!({"method": "GET", "path": "/zones/*", "body": {"open": true}});
    let fixture = json!({
        "mocks": {"acme-dns": {"routes": [zone]}},
        "cases": [{"properties": {"script": script.to_string()}}],
    });
    let site = Site::without_credentials();
    site.write("dns.wasm", plugin("acme-dns", "1.0.0", vec![of]));
    site.write("fixture.yaml", fixture.to_string());
    let outcome = site.run("plugin test");
    assert!(!site.home().exists(), "a test leaves no state");
    outcome
}

#[track_caller]
fn assert_finds(outcome: Outcome, finding: &str) {
    let shown = outcome.fails("checks failed").stdout;
    assert!(
        shown.lines().any(|line| line.starts_with("FAILED") && line.contains(finding)),
        "{shown}"
    );
}

#[test]
fn a_careful_plugin_passes_against_a_scripted_mock() {
    let mut steps = careful_create();
    steps.as_array_mut().unwrap().extend([
        json!(["let", "zone", ["cloud.send", "acme-dns", "GET", "/zones/a"]]),
        json!(["if", "${zone/body/open}", null, ["fail", "the zone is closed"]]),
    ]);
    let shown = contract_test(&["acme-dns GET /zones/*"], &json!({"create": steps})).ok().stdout;
    for check in [
        "delete again",
        "a crash at every call",
        "a lost reply to every write",
        "every right is used",
    ] {
        assert!(shown.contains(check), "{shown}");
    }
}

#[test]
fn an_unused_right_is_found() {
    let outcome =
        contract_test(&["acme-dns DELETE /zones/*"], &json!({"create": careful_create()}));
    assert_finds(outcome, "the right \"acme-dns DELETE /zones/*\"");
}

#[test]
fn a_right_that_a_narrower_one_makes_needless_is_found() {
    let outcome =
        contract_test(&["acme-dns DELETE /records/*"], &json!({"create": careful_create()}));
    assert_finds(outcome, "the right \"acme-dns DELETE /records/*\"");
}

#[test]
fn a_duplicate_after_a_crash_is_found() {
    let post = json!(["cloud.send", "acme-dns", "POST", "/records", {"body": {}}]);
    let steps = json!([
        ["let", "sent", ["try", post]],
        ["if", "${sent/error}", ["all", ["cloud.settle"], post]]
    ]);
    let finding = "after a crash just after POST /records took effect during create: the cloud has 1 too many";
    assert_finds(contract_test(&[], &json!({"create": steps})), finding);
}

#[test]
fn a_leak_is_found() {
    let forget = json!([
        ["let", "ledger", ["context.ledger"]],
        ["context.release", "record", "${ledger/0/1}"]
    ]);
    assert_finds(
        contract_test(&[], &json!({"create": careful_create(), "delete": forget})),
        "nothing leaked",
    );
}

#[test]
fn a_delete_that_needs_its_object_is_found() {
    let delete = json!([
        ["let", "ledger", ["context.ledger"]],
        ["let", "record", ["cloud.send", "acme-dns", "GET", "/records/${ledger/0/1}"]],
        ["if", "${record/body/id}", null, ["fail", "it is gone"]],
    ]);
    assert_finds(
        contract_test(&[], &json!({"create": careful_create(), "delete": delete})),
        "delete again",
    );
}
