//! The operator's work with plugins: vetting, installing, upgrading and revoking.

mod builtins;
mod contract;
mod credentials;
mod declared;
mod owners;
mod registry;
mod releases;
mod tenants;

use serde_json::{Value, json};

use crate::harness::{Site, wait_until};
use crate::sandbox::puppet::{
    asking, audit, install, make_network, network_type, plugin, template,
};

/// Writes `NAME.wasm`, signed with `acme.key`, which is made if need be.
fn write_signed(site: &Site, name: &str, plugin: &[u8]) {
    if !site.path("acme.key").exists() {
        site.run("plugin keygen acme").ok();
    }
    site.write(&format!("{name}.wasm"), plugin);
    site.run(format!("plugin sign {name}.wasm --key acme.key")).ok();
}

fn statuses(site: &Site) -> String {
    site.run("plugin list --installed -f value -c version -c status").ok().stdout
}

fn returning(value: Value) -> Value {
    json!({"create": [["return", {"out": value}]]})
}

#[test]
fn only_a_signed_trusted_and_approved_file_is_installed() {
    let site = Site::new();
    let unsigned = plugin("nets", "1.0.0", vec![network_type("Test::Net")]);
    site.write("unsigned.wasm", &unsigned);
    write_signed(&site, "nets", &unsigned);
    site.run("plugin install unsigned.wasm --yes").fails("not signed");
    site.run("plugin install nets.wasm --yes").fails("is not trusted");
    site.run("plugin trust acme.key").fails("this is a secret key");
    site.run("plugin keygen acme").fails("never replaced");
    site.run("plugin trust acme.pub").ok();

    let signed = std::fs::read(site.path("nets.wasm")).unwrap();
    let in_manifest = signed.windows(9).rposition(|bytes| bytes == b"{own:net}").unwrap();
    for (at, bytes) in [(in_manifest, &b"ownxxnetx"[..]), (5000, b"code")] {
        let mut altered = signed.clone();
        altered[at..at + bytes.len()].copy_from_slice(bytes);
        site.write("altered.wasm", altered);
        site.run("plugin install altered.wasm --yes").fails("altered after it was signed");
        site.run("plugin inspect altered.wasm").fails("altered after it was signed");
    }

    let asked = site.run("plugin install nets.wasm").fails("pass --yes");
    assert!(asked.stderr.contains("delete its own net"), "{}", asked.stderr);
    assert_eq!(statuses(&site), "");
    site.run("plugin install nets.wasm --yes").ok();
    assert_eq!(site.run("plugin list --installed -f value -c source").ok().stdout, "acme\n");
    site.stack("s").create(&template("Test::Net", &returning(json!(7)))).ok();
    assert_eq!(site.stack("s").output("out"), 7);
    assert_eq!(
        audit(&site).iter().map(|line| &line["change"]).collect::<Vec<_>>(),
        ["trust", "install"]
    );

    site.run("plugin trust --remove acme").ok();
    site.run("plugin install nets.wasm --yes").fails("is not trusted");
}

#[test]
fn inspect_says_what_a_plugin_may_do_and_what_is_new() {
    let site = Site::new();
    let version = |number, routes: &[&str]| {
        let mut of = asking("Test::Reaper", routes);
        of["properties"]["age"] =
            json!({"type": "integer", "default": 30, "description": "In days."});
        plugin("reaper", number, vec![of])
    };
    write_signed(&site, "old", &version("1.0.0", &["compute GET /servers"]));
    write_signed(
        &site,
        "new",
        &version("1.1.0", &["compute GET /servers", "compute DELETE /servers/*"]),
    );

    let shown = site.run("plugin inspect old.wasm").ok().stdout;
    let key = std::fs::read_to_string(site.path("acme.pub")).unwrap();
    for part in [
        "reaper 1.0.0",
        "digest  sha256:",
        &key,
        "age (integer, default 30)  In days.",
        "Dangerous: 0.",
    ] {
        assert!(shown.contains(part), "{part}: {shown}");
    }
    assert!(!site.home().exists(), "inspecting a file needs no state");

    site.run("plugin trust acme.pub").ok();
    site.run("plugin install old.wasm --yes").ok();
    let new_right =
        "- NEW compute: delete any object (DELETE /servers/*)\n      DANGEROUS: it reaches";
    for shown in [
        site.run("plugin inspect new.wasm").ok().stdout,
        site.run("plugin install new.wasm").exits(1).stderr,
    ] {
        assert!(shown.contains(new_right) && shown.contains("New since 1.0.0: 1."), "{shown}");
    }
}

#[test]
fn the_policy_narrows_grants_and_gives_settings() {
    let site = Site::new();
    site.configure(
        "[policy.plugins.nets]
         grants.deny = ['network POST /networks']
         settings.zone = 'example.org'",
    );
    let told = install(&site, &plugin("nets", "1.0.0", vec![network_type("Test::Net")])).ok();
    assert!(
        told.stderr.contains("WITHHELD BY POLICY network: create a new net"),
        "{}",
        told.stderr
    );
    let making = template("Test::Net", &json!({"create": [make_network()]}));
    site.stack("denied").create(&making).fails("withholds what nets needs: network POST /networks");
    site.configure("[policy.plugins.nets]\ngrants.deny = ['network GET /networks']\nsettings.zone = 'example.org'");
    let listing =
        template("Test::Net", &json!({"create": [["cloud.send", "network", "GET", "/networks"]]}));
    site.stack("denied")
        .create(&listing)
        .fails("the operator's policy denies \"network GET /networks\"");
    let steps =
        json!([["let", "it", ["context.fact", "settings"]], ["return", {"out": "${it/zone}"}]]);
    site.stack("s").create(&template("Test::Net", &json!({"create": steps}))).ok();
    assert_eq!(site.stack("s").output("out"), "example.org");

    site.configure("[policy.plugins.nets]\ngrants.allow = ['network FETCH /networks']");
    site.run("plugin list").fails("is not a rule such as");
}

#[test]
fn an_upgrade_that_adds_a_default_previews_as_nothing() {
    let site = Site::new();
    install(&site, &plugin("nets", "1.0.0", vec![network_type("Test::Net")])).ok();
    let (stack, text) =
        (site.stack("s"), template("Test::Net", &json!({"create": [make_network()]})));
    stack.create(&text).ok();
    let made = site.inventory();

    let mut newer = network_type("Test::Net");
    newer["properties"]["mtu"] = json!({"type": "integer", "default": 1500});
    install(&site, &plugin("nets", "1.1.0", vec![newer])).ok();
    site.sim().clear_requests();
    let preview = stack.update_with(&text, "--dry-run -f json").json().to_string();
    assert!(preview.contains(r#""step":"unchanged""#) && !preview.contains("replace"), "{preview}");
    stack.update(&text).ok();
    assert!(!site.sim().requests().iter().any(|it| it.is_write() && it.service == "network"));
    assert_eq!(site.inventory(), made);
}

#[test]
fn a_resource_keeps_its_version_until_an_update_migrates_it() {
    let site = Site::new();
    let version = |number| {
        plugin("notes", number, vec![json!({"name": "Test::Note", "exports": ["upgrade-state"]})])
    };
    let migrated = json!({"properties": "${properties}", "attributes": {"out": "from ${argument/from}"}, "data": {}});
    let mut script = returning(json!("made"));
    script["upgrade-state"] = json!([["return", migrated]]);
    let (stack, text) = (site.stack("s"), template("Test::Note", &script));
    install(&site, &version("1.0.0")).ok();
    stack.create(&text).ok();

    install(&site, &version("2.0.0")).ok();
    assert_eq!(statuses(&site), "1.0.0 older\n2.0.0 current\n");
    assert_eq!(stack.output("out"), "made");
    site.run("plugin remove notes@1.0.0").fails("still used by s/it");
    stack.update(&text).ok();
    assert_eq!(stack.output("out"), "from 1.0.0");
    site.run("plugin remove notes@1.0.0").ok();
    site.run("plugin remove notes").fails("still used by s/it");
    stack.delete().ok();
    site.run("plugin remove notes").ok();
    site.stack("t").create(&text).fails("Test::Note");
}

#[test]
fn a_running_action_finishes_on_the_component_that_it_began_with() {
    let site = Site::new();
    let mut old = network_type("Test::Net");
    old["capabilities"]["imports"] = json!(["signals"]);
    install(&site, &plugin("nets", "1.0.0", vec![old])).ok();
    let steps = json!([make_network(), ["signals.receive"], make_network()]);
    let (before, stack) = (site.inventory(), site.stack("s"));
    let mut host =
        stack.start_with("create", &template("Test::Net", &json!({"create": steps})), "");
    host.until("the first network", |_| site.inventory() != before);

    // This version may not call the cloud, so it could not finish the action.
    let new = json!({"name": "Test::Net", "capabilities": {"imports": ["signals"]}});
    install(&site, &plugin("nets", "2.0.0", vec![new])).ok();
    host.kill();
    let resumed = stack.start("wait", "");
    stack.run("resource signal", "it").ok();
    resumed.wait().ok();
    assert_eq!(site.inventory().added_since(&before), ["networks", "networks"]);
}

#[test]
fn revoking_stops_running_actions_and_loses_no_ledger() {
    let site = Site::new();
    site.configure("[policy.limits]\ncpu_milliseconds = 3600000");
    install(&site, &plugin("nets", "1.0.0", vec![network_type("Test::Net")])).ok();
    let before = site.inventory();
    let start = |name, last: Value| {
        let script = json!({"create": [make_network(), last]});
        site.stack(name).start_with("create", &template("Test::Net", &script), "")
    };
    let running =
        [start("spins", json!(["spin"])), start("sleeps", json!(["context.sleep", 3_000_000]))];
    wait_until("both networks", || site.inventory().added_since(&before).len() == 2);

    site.run("plugin revoke nets").ok();
    for command in running {
        command.wait().fails("has been revoked");
    }
    assert_eq!(statuses(&site), "1.0.0 revoked\n");
    site.stack("new").create(&template("Test::Net", &json!({}))).fails("revoked");
    site.stack("spins").delete().fails("revoked");

    // Other code, by one letter of a message.
    let mut mended = plugin("nets", "1.0.1", vec![network_type("Test::Net")]);
    let at = mended.windows(14).position(|bytes| bytes == b"Option::unwrap").unwrap();
    mended[at] = b'o';
    install(&site, &mended).ok();
    site.stack("spins").delete().ok();
    site.run("plugin revoke nets@1.0.0 --undo").ok();
    site.stack("sleeps").delete().ok();
    assert_eq!(site.inventory(), before);
}

#[test]
fn build_packages_a_component_from_another_language() {
    let site = Site::new();
    let component = crate::harness::repository("tests/plugins/puppet.wasm");
    let build =
        ["plugin", "build", "--component", component.to_str().unwrap(), "--manifest", "m.yaml"];
    site.write("m.yaml", "{format: 1, name: ../up, version: 1.0.0, types: [{name: 'A::B'}]}");
    site.run(build).fails("bad manifest");
    let of = "{name: 'A::B', properties: {size: {update_allowed: true}}}";
    site.write("m.yaml", format!("{{format: 1, name: other, version: 1.0.0, types: [{of}]}}"));
    let told = site.run(build).ok().stderr;
    assert!(told.contains("A::B: \"size\" is update_allowed, but with no `update`"), "{told}");
    site.run("plugin install other.wasm --dev").ok();
    assert!(site.run("type list -f value").ok().stdout.contains("A::B"));
}
