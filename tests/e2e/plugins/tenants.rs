//! Plugins on a server: who may install them, and who then sees them.

use cresset_sim::{ADMIN, ALT, DEMO, READER};
use serde_json::json;

use super::{returning, write_signed};
use crate::harness::Site;
use crate::sandbox::puppet::{asking, plugin, template};

const CEILING: &str = "
    [policy.tenants]
    max_plugins = 4
    grants.allow = ['network GET /**']
";

#[test]
fn an_admin_installs_and_revokes_for_all_with_no_restart() {
    let site = Site::new();
    write_signed(&site, "notes", &plugin("notes", "1.0.0", vec![json!({"name": "Test::Note"})]));
    site.write("t.yaml", template("Test::Note", &returning(json!(1))));
    let server = site.serve();
    let run = |account, command| server.run(account, command);

    for command in [
        "plugin trust acme.pub",
        "plugin trust",
        "plugin install notes.wasm --dev",
        "plugin revoke heat-none",
    ] {
        run(&DEMO, command).fails("admin role");
    }
    run(&DEMO, "plugin install notes.wasm --private").fails("does not let projects install");
    run(&ADMIN, "plugin trust acme.pub").ok();
    run(&ADMIN, "plugin install notes.wasm").ok();
    run(&ALT, "stack create one -t t.yaml").ok();
    run(&ALT, "plugin remove notes").fails("admin role");
    run(&ADMIN, "plugin revoke notes").ok();
    run(&ALT, "stack create two -t t.yaml").fails("revoked");
}

#[test]
fn a_projects_own_plugin_stays_within_the_ceiling_and_the_project() {
    let site = Site::new();
    site.configure(CEILING);
    write_signed(
        &site,
        "reads",
        &plugin("own", "1.0.0", vec![asking("Own::Type", &["network GET /networks"])]),
    );
    write_signed(
        &site,
        "writes",
        &plugin("own", "2.0.0", vec![asking("Own::Type", &["network POST /networks"])]),
    );
    let steps = json!([["cloud.send", "network", "GET", "/networks"]]);
    site.write("t.yaml", template("Own::Type", &json!({"create": steps})));
    let server = site.serve();
    let run = |account, command: &str| server.run(account, command);

    run(&READER, "plugin install reads.wasm --private --yes").fails("member role");
    run(&DEMO, "plugin install writes.wasm --private --yes").fails("more than the operator allows");
    run(&DEMO, "plugin install reads.wasm --private --yes").ok();
    run(&DEMO, "stack create private-name -t t.yaml").ok();

    let of_demo = format!("--project {}", DEMO.project_id());
    run(&ALT, "stack create s -t t.yaml").fails("Own::Type");
    assert_eq!(run(&ALT, "plugin list --installed -f json").json(), json!([]));
    run(&ALT, "plugin inspect own").fails("there is no plugin");
    run(&ALT, "plugin revoke own --private").fails("there is no plugin");
    run(&ALT, &format!("plugin list {of_demo}")).fails("admin role");

    // The same file in another project is another plugin, with other users.
    run(&ALT, "plugin install reads.wasm --private --yes").ok();
    run(&ALT, "plugin remove own --private").ok();
    run(&DEMO, "plugin remove own --private").fails("private-name/it");

    let digest =
        run(&ADMIN, &format!("plugin list --installed {of_demo} -f json")).json()[0]["digest"]
            .take();
    run(&ADMIN, &format!("plugin revoke {}", digest.as_str().unwrap())).ok();
    run(&DEMO, "plugin revoke own --private --undo").fails("stays revoked");
    run(&DEMO, "stack create again -t t.yaml").fails("revoked");
}
