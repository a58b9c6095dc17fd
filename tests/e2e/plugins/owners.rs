//! An object has one owner, and no project touches another's.

use std::collections::BTreeSet;

use cresset_sim::{ALT, DEMO};
use serde_json::{Value, json};

use crate::harness::{Service, Site};
use crate::sandbox::puppet::{asking, install, plugin};

/// Keeps whatever is PUT, for each secret apart, and takes no notice of case.
fn zones() -> Service {
    let mut all = BTreeSet::new();
    Service::start(move |seen| {
        let (method, path) = seen.line.split_once(' ').unwrap();
        let path = seen.header("authorization").to_owned() + &path.to_lowercase();
        let is_there = match method {
            "PUT" => all.insert(path.clone()) || all.contains(&path),
            "DELETE" => all.remove(&path),
            _ => all.contains(&path),
        };
        if is_there { (200, json!({"id": path.rsplit('/').next()})) } else { (404, Value::Null) }
    })
}

fn stack(zone: &str, script: &Value) -> String {
    let properties = json!({"zone": zone, "script": script.to_string()});
    json!({"heat_template_version": "wallaby", "resources": {"it": {"type": "Acme::Zone", "properties": properties}}}).to_string()
}

#[test]
fn behind_one_secret_a_project_cannot_write_to_or_take_anothers_object() {
    let (site, service) = (Site::new(), zones());
    site.configure(&format!(
        "[cloud.endpoints.acme]\nurl = '{}'\nsecret = 'one for all'\nshared = true",
        service.url
    ));
    let mut of = asking(
        "Acme::Zone",
        &[
            "acme GET,PUT /zones/{ref}",
            "acme PUT /zones/{ref}/note",
            "acme GET,DELETE /zones/{own:zone}",
        ],
    );
    of["properties"]["zone"] = json!({"type": "string"});
    of["capabilities"]["objects"]["zone"] =
        json!({"service": "acme", "path": "/zones", "made_by": "put_at_id"});
    install(&site, &plugin("acme", "1.0.0", vec![of])).ok();
    let put = |path: String| json!({"create": [["cloud.send", "acme", "PUT", path, {"body": {}}]]});
    site.write("own.yaml", stack("shop", &put("/zones/shop".into())));
    let server = site.serve();
    server.run(&DEMO, "stack create own -t own.yaml").ok();
    service.take_seen();

    for (number, zone) in ["shop", "SHOP"].into_iter().enumerate() {
        let take = json!({"create": [["context.claim", "zone", zone]]});
        for (letter, script) in [
            ("a", put(format!("/zones/{zone}"))),
            ("b", put(format!("/zones/{zone}/note"))),
            ("c", take),
        ] {
            site.write("t.yaml", stack(zone, &script));
            let told = server
                .run(&ALT, &format!("stack create {letter}{number} -t t.yaml"))
                .fails(if letter == "c" { "is denied" } else { "another project" })
                .stderr;
            assert!(!told.contains(&DEMO.project_id()), "{told}");
            server.run(&ALT, &format!("stack delete {letter}{number} --yes")).ok();
        }
    }
    assert!(service.take_seen().iter().all(|seen| seen.line.starts_with("GET")));

    // The name is free again once its owner has gone.
    server.run(&DEMO, "stack delete own --yes").ok();
    server.run(&ALT, "stack create own -t own.yaml").ok();
}

#[test]
fn an_object_in_a_ledger_cannot_be_adopted_again() {
    let site = Site::new();
    let template = "{heat_template_version: wallaby, resources: {net: {type: 'OS::Neutron::Net'}}}";
    let first = site.stack("first");
    first.create(template).ok();
    let made = site.inventory();
    site.write("export.json", first.run("export", "-f json").ok().stdout);

    site.run("stack adopt second --adopt-file export.json")
        .fails("belongs to a resource of the stack");
    site.stack("second").delete().ok();
    assert_eq!(site.inventory(), made);
    first.run("abandon", "--yes").ok();
    site.run("stack adopt third --adopt-file export.json").ok();
}

/// A site with a type that makes a zone, which each project has credentials for.
fn with_accounts(service: &Service) -> Site {
    let site = Site::new();
    site.configure(&format!(
        "[cloud.endpoints.acme]\nurl = '{}'\nseparate_accounts = true",
        service.url
    ));
    let mut of =
        asking("Acme::Zone", &["acme GET,PUT /zones/{ref}", "acme GET,DELETE /zones/{own:zone}"]);
    of["properties"]["zone"] = json!({"type": "string"});
    of["capabilities"]["objects"]["zone"] =
        json!({"service": "acme", "path": "/zones", "made_by": "put_at_id"});
    install(&site, &plugin("acme", "1.0.0", vec![of])).ok();
    for name in ["shop", "anns-secret"] {
        site.write(
            &format!("{name}.yaml"),
            stack(
                name,
                &json!({"create": [["cloud.send", "acme", "PUT", format!("/zones/{name}")]]}),
            ),
        );
    }
    site.write(
        "look.yaml",
        stack("shop", &json!({"create": [["cloud.send", "acme", "GET", "/zones/shop"]]})),
    );
    site.write("ann.txt", "anns-secret");
    site.write("bob.txt", "bobs-secret");
    site
}

#[test]
fn with_separate_accounts_one_id_is_no_obstacle() {
    let service = zones();
    let site = with_accounts(&service);
    let server = site.serve();
    server.run(&DEMO, "credential set acme --secret-file ann.txt").ok();
    server.run(&DEMO, "stack create s -t shop.yaml").ok();
    server.run(&ALT, "credential set acme --secret-file bob.txt").ok();
    server.run(&ALT, "stack create s -t look.yaml").ok();
    server.run(&ALT, "credential set acme --secret-file ann.txt").ok();
    server.run(&ALT, "stack create t -t look.yaml").fails("another project");
}

#[test]
fn a_credential_that_cannot_see_the_projects_objects_is_refused_and_so_is_a_name_like_the_secret() {
    let service = zones();
    let site = with_accounts(&service);
    site.run("credential set acme --secret-file ann.txt").ok();
    site.run("stack create named -t anns-secret.yaml").fails("that endpoint's own secret");
    site.run("stack create s -t shop.yaml").ok();
    site.run("credential set acme --secret-file ann.txt").ok();
    site.run("credential set acme --secret-file bob.txt").fails("leave them behind");
    site.run("credential set acme --secret-file bob.txt --force").ok();
}
