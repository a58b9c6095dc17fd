//! A new version of a plugin changes nothing until someone asks for it.

use cresset_sim::{ADMIN, ALT, DEMO, READER};
use serde_json::{Value, json};

use super::{statuses, write_signed};
use crate::harness::Site;
use crate::sandbox::puppet::{audit, install, make_network, network_type, plugin, template};

/// Version 2 needs a property that no template for version 1 gives.
fn notes(version: &str) -> Vec<u8> {
    let mut of = json!({"name": "Test::Note", "exports": ["observe"]});
    if version.starts_with('2') {
        of["properties"]["owner"] = json!({"type": "string", "required": true});
    }
    plugin("notes", version, vec![of])
}

fn note() -> String {
    template("Test::Note", &json!({"observe": [["return", {}]]}))
}

#[test]
fn a_breaking_version_is_announced_and_a_pin_keeps_the_old_templates_working() {
    let site = Site::new();
    install(&site, &notes("1.0.0")).ok();
    let stack = site.stack("shop");
    stack.create(&note()).ok();

    site.write("two.wasm", notes("2.0.0"));
    for shown in [
        site.run("plugin inspect two.wasm").ok().stdout,
        install(&site, &notes("2.0.0")).ok().stderr,
    ] {
        assert!(
            shown.contains("BREAKING")
                && shown.contains("owner")
                && shown.contains("- shop, of project"),
            "{shown}"
        );
    }
    for verb in ["check", "suspend", "resume", "show"] {
        stack.run(verb, "").ok();
    }
    site.run("plugin remove notes@1.0.0").fails("still used by shop/it");
    stack.update(&note()).fails("owner");

    site.run("plugin pin notes").fails("NAME@VERSION");
    site.run("plugin pin notes@1.0.0").ok();
    stack.update(&note()).ok();
    site.stack("new").create(&note()).ok();
    site.run("plugin unpin notes").ok();
    site.stack("newer").create(&note()).fails("owner");
    stack.delete().ok();
}

#[test]
fn a_plan_shows_the_change_of_version_and_a_project_pins_for_itself() {
    let site = Site::new();
    install(&site, &notes("1.0.0")).ok();
    site.write("t.yaml", note());
    site.write("next.wasm", notes("1.1.0"));
    let server = site.serve();
    for account in [&DEMO, &ALT] {
        server.run(account, "stack create s -t t.yaml").ok();
    }
    server.run(&ADMIN, "plugin install next.wasm --dev --yes").ok();
    server.run(&DEMO, "plugin pin notes@1.0.0").fails("admin role");
    server.run(&READER, "plugin pin notes@1.0.0 --private").fails("member role");
    server.run(&DEMO, "plugin pin notes@1.0.0 --private").ok();
    let moves = |account| {
        let told = server.run(account, "stack update s -t t.yaml --dry-run").ok().stderr;
        told.contains("The plugin notes goes from version 1.0.0 to 1.1.0.")
    };
    server.run(&ALT, "stack check s").ok();
    assert_eq!((moves(&DEMO), moves(&ALT)), (false, true));
    server.run(&ALT, "stack update s -t t.yaml --yes").ok();
    assert!(!moves(&ALT));
}

#[test]
fn a_successor_of_a_trusted_key_is_trusted_and_a_stranger_is_not() {
    let site = Site::new();
    write_signed(&site, "first", &notes("1.0.0"));
    site.run("plugin trust acme.pub").ok();
    site.run("plugin install first.wasm --yes").ok();
    for (key, flags) in [("stranger", ""), ("next", "--succeeds acme.key")] {
        site.run(format!("plugin keygen {key} {flags}")).ok();
        site.write(&format!("{key}.wasm"), notes("1.1.0"));
        site.run(format!("plugin sign {key}.wasm --key {key}.key")).ok();
    }
    site.run("plugin install stranger.wasm --yes").fails("is not trusted");
    site.run("plugin install next.wasm --yes").ok();
    assert_eq!(statuses(&site), "1.0.0 older\n1.1.0 current\n");
}

#[test]
fn revoked_code_does_not_come_back_under_another_number_or_name() {
    let site = Site::new();
    install(&site, &notes("1.0.0")).ok();
    site.run("plugin revoke notes").ok();
    site.run("plugin remove notes").ok();
    install(&site, &notes("1.0.1")).fails("the code of a revoked plugin");
    install(&site, &plugin("other", "1.0.0", vec![json!({"name": "Test::Other"})]))
        .fails("revoked");
}

#[test]
fn a_barred_project_uploads_nothing_and_each_reads_only_its_own_logs() {
    let site = Site::new();
    site.configure("[policy.tenants]\nmax_plugins = 4\nlimits.cpu_milliseconds = 200");
    site.write("notes.wasm", notes("1.0.0"));
    site.write(
        "t.yaml",
        template(
            "Test::Note",
            &json!({"create": [["context.log", "info", "about to spin"], ["spin"]]}),
        ),
    );
    let (server, upload) = (site.serve(), "plugin install notes.wasm --private --dev --yes");
    let bar = format!("plugin bar {}", DEMO.project_id());
    server.run(&DEMO, &bar).fails("admin role");
    server.run(&ADMIN, &bar).ok();
    server.run(&DEMO, upload).fails("barred");
    server.run(&ADMIN, &format!("{bar} --undo")).ok();
    server.run(&DEMO, upload).ok();

    server.run(&DEMO, "stack create s -t t.yaml").exits(1);
    let lines = server.run(&DEMO, "plugin log -f json").json();
    assert_eq!((&lines[0]["text"], &lines[1]["level"]), (&json!("about to spin"), &json!("error")));
    assert_eq!(server.run(&ALT, "plugin log -f json").json(), json!([]));
    server.run(&ALT, &format!("plugin log --project {}", DEMO.project_id())).fails("admin role");
    let is_the_stop = |line: &Value| line["method"] == "stop" && line["result"] == lines[1]["text"];
    assert!(audit(&site).iter().any(is_the_stop));
}

#[test]
fn a_policy_that_names_nothing_says_so_and_a_withheld_right_stops_the_plan() {
    let site = Site::new();
    site.configure(
        "[policy.plugins.nova-sever]
         grants.deny = ['compute DELETE /servers/*']
         [policy.plugins.nova-server]
         grants.deny = ['compute DELETE /severs/*']
         [policy.plugins.nets]
         grants.deny = ['network POST /networks']",
    );
    let told =
        install(&site, &plugin("nets", "1.0.0", vec![network_type("Test::Net")])).ok().stderr;
    assert!(
        told.contains("[plugins.nova-sever] applies to nothing")
            && told.contains("/severs/*\" denies nothing"),
        "{told}"
    );
    site.stack("s")
        .create(&template("Test::Net", &json!({"create": [make_network()]})))
        .fails("withholds what nets needs");
    assert_eq!(site.run("stack list -f json").json(), json!([]));
}

#[test]
fn a_stack_that_has_moved_on_ignores_an_older_pin_and_restores_an_older_snapshot() {
    let site = Site::new();
    let mut first = json!({"name": "Test::Note"});
    first["properties"]["colour"] = json!({"type": "string", "default": "red"});
    install(&site, &plugin("notes", "1.0.0", vec![first])).ok();
    let stack = site.stack("s");
    stack.create(&note()).ok();
    stack.run("snapshot create", "--name early").ok();
    install(&site, &notes("1.1.0")).ok();
    stack.update(&note()).ok();
    stack.run("snapshot restore", "early").ok();
    site.run("plugin pin notes@1.0.0").ok();
    stack.update(&note()).ok();
    assert!(!stack.events().iter().any(|event| event.contains("DELETE")), "{:?}", stack.events());
    site.run("plugin remove notes@1.1.0").fails("still used");
}

#[test]
fn a_version_that_is_pinned_or_that_an_empty_group_keeps_is_not_removed() {
    let site = Site::new();
    install(&site, &notes("1.0.0")).ok();
    let group = json!({"type": "OS::Heat::ResourceGroup", "properties": {"count": 0, "resource_def": {"type": "Test::Note"}}});
    site.stack("empty")
        .create(
            &json!({"heat_template_version": "wallaby", "resources": {"group": group}}).to_string(),
        )
        .ok();
    site.stack("unrelated").create("heat_template_version: wallaby").ok();
    install(&site, &notes("2.0.0")).ok();
    site.run("plugin remove notes@1.0.0").fails("still used by empty");
    site.stack("empty").delete().ok();
    site.run("plugin pin notes@1.0.0").ok();
    site.run("plugin remove notes@1.0.0").fails("unpin it first");
    site.run("plugin unpin notes").ok();
    site.run("plugin remove notes@1.0.0").ok();
}
