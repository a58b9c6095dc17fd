//! `plugin test`: it passes a careful plugin, and finds each kind of fault.

use serde_json::{Value, json};

use crate::harness::{Outcome, Site};
use crate::sandbox::puppet::{asking, plugin};

fn require_made() -> Value {
    json!([
        "all",
        ["let", "ledger", ["context.ledger"]],
        ["if", "${ledger/0}", null, ["fail", "refused"]]
    ])
}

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
        ["if", "${sent/error}", settle],
        require_made(),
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
        ["if", "${sent/error}", ["all", ["cloud.settle"], post]],
        require_made(),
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

/// Tests a type whose `update` follows a script, and whose check compares the record's `size`.
fn law_test(update: &Value, previous: Option<&Value>) -> Outcome {
    let version = |number, exports: Value| {
        let mut of = asking(
            "Test::Record",
            &["acme-dns GET,POST /records", "acme-dns GET,PUT,DELETE /records/{own:record}"],
        );
        of["capabilities"]["objects"]["record"] =
            json!({"service": "acme-dns", "path": "/records"});
        of["properties"]["size"] = json!({"type": "integer", "update_allowed": true});
        of["exports"] = exports;
        plugin("acme-dns", number, vec![of])
    };
    let observe = json!([
        ["let", "ledger", ["context.ledger"]],
        ["let", "record", ["cloud.send", "acme-dns", "GET", "/records/${ledger/0/1}"]],
        ["return", {"properties": {"size": "${record/body/size}"}}],
    ]);
    let script = json!({"create": careful_create(), "update": update, "observe": observe, "upgrade-state": previous});
    let case =
        json!({"properties": {"script": script.to_string(), "size": 0}, "updates": [{"size": 2}]});
    let site = Site::without_credentials();
    site.write(
        "fixture.yaml",
        json!({"mocks": {"acme-dns": {"fields": {"record": {"size": 0}}}}, "cases": [case]})
            .to_string(),
    );
    site.write("old.wasm", version("1.0.0", json!(["update", "observe"])));
    site.write("new.wasm", version("1.1.0", json!(["update", "observe", "upgrade-state"])));
    site.run(format!("plugin test new.wasm --quick {}", previous.map_or("", |_| "--from old.wasm")))
}

fn resize(size: Value) -> Value {
    let put = json!(["cloud.send", "acme-dns", "PUT", "/records/${ledger/0/1}", {"body": {"size": size}}]);
    json!([
        ["let", "ledger", ["context.ledger"]],
        ["let", "sent", put],
        ["if", "${sent/body/id}", null, ["fail", "refused"]]
    ])
}

#[test]
fn an_update_that_has_no_way_back_is_found() {
    assert_finds(law_test(&resize(json!(2)), None), "update 1 is rolled back");
}

#[test]
fn an_upgrade_that_loses_what_the_old_version_stored_is_found() {
    let test = |properties: Value| {
        let migration =
            json!([["return", {"properties": properties, "attributes": {}, "data": {}}]]);
        law_test(&resize(json!("${properties/size}")), Some(&migration))
    };
    assert_finds(
        test(json!({"script": "${properties/script}", "size": 9})),
        "an upgrade from 1.0.0",
    );
    assert!(test(json!("${properties}")).stdout.contains("ok       case 1: an upgrade from 1.0.0"));
}
