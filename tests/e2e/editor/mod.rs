//! `cresset lsp`, over the real protocol.

mod client;

use serde_json::{Value, json};

use crate::harness::{Site, repository};
use client::{CURSOR, Editor};

const MAIN: &str = "heat_template_version: wallaby
parameters:
  size: {type: number, default: 2, description: How many GiB}
  password: {type: string, hidden: true, default: swordfish}
conditions:
  big: {equals: [{get_param: size}, {get_param: password}]}
resources:
  db:
    type: lib/db.yaml
    properties: {disk: {get_param: size}}
  pool:
    type: OS::Heat::ResourceGroup
    depends_on: [db]
    properties:
      resource_def: {type: My::Db, properties: {'disk': 1}}
outputs:
  url: {description: \u{1f600}, value: {get_attr: [db, address]}}
  all: {value: {get_attr: [pool, address]}}
  inner: {value: {get_attr: [db, resource.volume.size]}, condition: big}
";

const DB: &str = "heat_template_version: wallaby
description: A database
parameters:
  disk: {type: number}
resources:
  volume: {type: OS::Cinder::Volume, properties: {size: {get_param: disk}}}
outputs:
  address: {value: {get_resource: volume}}
";

const ENVIRONMENT: &str = "parameters: {size: 3}\nresource_registry: {My::Db: lib/db.yaml}\n";

fn project() -> Site {
    let site = Site::without_credentials();
    for (name, text) in [("main.yaml", MAIN), ("lib/db.yaml", DB), ("env.yaml", ENVIRONMENT)] {
        site.write(name, text);
    }
    site
}

/// A text with the cursor where the first place like `marked` has it.
fn cursor(text: &str, marked: &str) -> String {
    assert!(text.contains(&marked.replace(CURSOR, "")), "{marked}");
    text.replacen(&marked.replace(CURSOR, ""), marked, 1)
}

/// [`MAIN`] with one more resource, in the midst of the others.
fn with_resource(lines: &str) -> String {
    MAIN.replace("  pool:\n", &format!("  new:\n{lines}\n  pool:\n"))
}

fn brief(found: &[Value]) -> Vec<(u64, &str)> {
    found
        .iter()
        .map(|it| (it["range"]["start"]["line"].as_u64().unwrap(), it["message"].as_str().unwrap()))
        .collect()
}

#[test]
fn each_slip_is_reported_at_its_line_and_its_fix_mends_it() {
    let site = project();
    let mut editor = Editor::start(&site, Value::Null);
    assert_eq!(editor.diagnostics("main.yaml", MAIN), [""; 0]);
    for (right, wrong) in [
        ("ResourceGroup", "ResourceGrup"),
        ("{disk: {get", "{dsik: {get"),
        ("value: {get_attr: [db, a", "value: {get_atr: [db, a"),
        ("[pool, ", "[pol, "),
        ("{disk: {get_param: size", "{disk: {get_param: sise"),
        ("depends_on", "depend_on"),
        ("heat_template_version", "heat_template_verison"),
    ] {
        let found = editor.diagnostics("main.yaml", &MAIN.replacen(right, wrong, 1));
        let line = MAIN.lines().position(|line| line.contains(right)).unwrap() as u64;
        assert_eq!(brief(&found).iter().map(|it| it.0).collect::<Vec<_>>(), [line], "{found:?}");
        let asked = json!({"textDocument": {"uri": editor.uri("main.yaml")}, "range": found[0]["range"], "context": {"diagnostics": found}});
        let actions = editor.ask("textDocument/codeAction", asked);
        assert_eq!(
            editor.applied("main.yaml", &actions[0]["edit"]["changes"][editor.uri("main.yaml")]),
            MAIN
        );
    }
    assert_eq!(editor.diagnostics("compose.yaml", "services: {a: [}"), [""; 0], "it is not ours");
    editor.stop();
}

#[test]
fn a_file_that_does_not_parse_has_its_other_errors_too_and_no_false_ones() {
    let site = project();
    let mut editor = Editor::start(&site, Value::Null);
    for unfinished in [
        "    type: OS::Nova::Server\n    prop",
        "    type: OS::Heat::Value\n    properties: {value: [",
        "    type: 'OS::",
    ] {
        for end in ["\n", "\r\n"] {
            let text =
                with_resource(unfinished).replace("[pool, ", "[nothing, ").replace('\n', end);
            let found = editor.diagnostics("main.yaml", &text);
            let [(_, first), (_, second)] = brief(&found)[..] else {
                panic!("{unfinished}: {found:?}")
            };
            assert!(
                first.contains("invalid YAML") && second.contains("unknown resource \"nothing\""),
                "{found:?}"
            );
        }
    }
}

#[test]
fn an_unsaved_edit_of_a_nested_template_shows_in_its_parent_and_an_environment_is_checked() {
    let site = project();
    let mut editor = Editor::start(&site, Value::Null);
    editor.diagnostics("main.yaml", MAIN);
    editor.edit("lib/db.yaml", &DB.replace("{size:", "{sizes:"));
    let found = editor.until_told("main.yaml", |told| told["diagnostics"] != json!([]));
    let (line, message) = brief(&found)[0];
    assert!(line == 8 && message.starts_with("lib/db.yaml:6: "), "{found:?}");
    assert_eq!(found[0]["relatedInformation"][0]["location"]["uri"], editor.uri("lib/db.yaml"));
    editor
        .tell("textDocument/didClose", json!({"textDocument": {"uri": editor.uri("lib/db.yaml")}}));
    editor.until_told("main.yaml", |told| told["diagnostics"] == json!([]));

    let found = editor.diagnostics(
        "env.yaml",
        &ENVIRONMENT.replace("size", "sise").replace("db.yaml", "none.yaml"),
    );
    let [(0, first), (1, second)] = brief(&found)[..] else { panic!("{found:?}") };
    assert!(first.contains("did you mean \"size\"") && second.contains("cannot read"), "{found:?}");

    let mut unmapped = Editor::start(&site, json!({"environments": []}));
    assert!(
        brief(&unmapped.diagnostics("main.yaml", MAIN))[0]
            .1
            .contains("unknown resource type \"My::Db\"")
    );
}

#[test]
fn completion_offers_what_can_stand_at_the_cursor_in_a_file_that_is_being_typed() {
    let site = project();
    let mut editor = Editor::start(&site, Value::Null);
    let server = |rest: &str| {
        with_resource(&format!(
            "    type: OS::Nova::Server\n    properties:\n      name: x\n{rest}"
        ))
    };
    let cfn = "{\n\"AWSTemplateFormatVersion\": \"2010-09-09\",\n\"Parameters\": {\"Size\": {\"Type\": \"Number\"}},\n\"Resources\": {\"V\": {\n\"Type\": \"AWS::EC2::Volume\",\n\"Properties\": {\nHERE\n\"Tags\": []}}}}";
    for (text, offered, withheld) in [
        (with_resource("    type: OS::Nova::S§"), "OS::Nova::Server", "flavor"),
        (with_resource("    type: §"), "My::Db", "get_param"),
        (with_resource("    type: lib/§"), "lib/db.yaml", "main.yaml"),
        (with_resource("    type: OS::Heat::None\n    §"), "depends_on", "type"),
        (server("      fla§"), "flavor", "name"),
        (server("      user_data_format: §"), "SOFTWARE_CONFIG", "flavor"),
        (server("      networks:\n        - §"), "fixed_ip", "flavor"),
        (server("      flavor: {get_§"), "get_param", "equals"),
        (server("      flavor: {get_param: §"), "size", "db"),
        (server("      flavor: {list_join: ['', [{get_resource: §}]]}"), "db", "size"),
        (server("      flavor: {get_attr: [db, §"), "address", "size"),
        (server("      flavor: {get_attr: [new, net§]}"), "networks", "address"),
        (server("      flavor: {if: [§"), "big", "size"),
        (with_resource("    type: My::Db\n    properties:\n      §"), "disk", "size"),
        (MAIN.replace("{'disk': 1}", "{§}"), "disk", "count"),
        (MAIN.replace("{type: number,", "{type: §,"), "comma_delimited_list", "OS::Nova::Server"),
        ("§".to_owned(), "heat_template_version", "resources"),
        (cfn.replace("HERE", "\"Avail§"), "AvailabilityZone", "Tags"),
        (cfn.replace("HERE", "\"Size\": {\"Ref\": \"§\"},"), "Size", "get_param"),
    ] {
        let items = editor.at("completion", ("main.yaml", &text), json!({}));
        let labels = Vec::from_iter(
            items.as_array().unwrap().iter().map(|it| it["label"].as_str().unwrap()),
        );
        assert!(labels.contains(&offered) && !labels.contains(&withheld), "{text}\n{labels:?}");
    }
    let items = editor.at("completion", ("main.yaml", &server("      fla§")), json!({}));
    assert_eq!(
        editor.applied("main.yaml", &json!([items[0]["textEdit"]])),
        server("      flavor: ")
    );

    editor.edit("main.yaml", MAIN);
    let items = editor.at(
        "completion",
        ("env.yaml", &ENVIRONMENT.replace("size: 3", "size: 3, §")),
        json!({}),
    );
    assert_eq!((&items[0]["label"], items.get(1)), (&json!("password"), None));
}

#[test]
fn a_hover_explains_a_word_and_shows_no_hidden_default() {
    let site = project();
    let mut editor = Editor::start(&site, Value::Null);
    for (name, text, said) in [
        ("main.yaml", cursor(MAIN, "Resource§Group"), "Requires: resource_def"),
        ("main.yaml", cursor(MAIN, "get_param: si§ze}}"), "How many GiB\n\nDefault: 2"),
        ("main.yaml", cursor(MAIN, "pass§word"), "Hidden."),
        ("main.yaml", cursor(MAIN, "My::§Db"), "A database\n\nParameters: disk."),
        ("main.yaml", cursor(MAIN, "get_§attr"), "A resource's attribute"),
        ("lib/db.yaml", cursor(DB, "{si§ze"), "updates in place"),
    ] {
        let hover = editor.at("hover", (name, &text), json!({}));
        let shown = hover["contents"]["value"].as_str().unwrap_or_default();
        assert!(shown.contains(said) && !shown.contains("swordfish"), "{text}\n{hover}");
    }
    let outline = editor.ask(
        "textDocument/documentSymbol",
        json!({"textDocument": {"uri": editor.uri("main.yaml")}}),
    );
    let pool = &outline[2]["children"][1];
    assert_eq!(
        [&outline[2]["name"], &pool["name"], &pool["detail"]],
        ["resources", "pool", "OS::Heat::ResourceGroup"]
    );
}

#[test]
fn definitions_and_references_lead_across_files() {
    let site = project();
    let mut editor = Editor::start(&site, Value::Null);
    let top = editor.uri("") + "/";
    let places = |found: Value| {
        let place = |it: &Value| {
            format!(
                "{}:{}",
                it["uri"].as_str().unwrap().replace(&top, ""),
                it["range"]["start"]["line"]
            )
        };
        Vec::from_iter(found.as_array().unwrap().iter().map(place))
    };
    for (marked, place) in [
        ("[db, add§ress]", "lib/db.yaml:7"),
        ("'di§sk'", "lib/db.yaml:3"),
        ("resource.vol§ume", "lib/db.yaml:5"),
        ("My::§Db", "lib/db.yaml:0"),
        ("on: [d§b]", "main.yaml:7"),
        ("condition: b§ig", "main.yaml:5"),
    ] {
        assert_eq!(
            places(editor.at("definition", ("main.yaml", &cursor(MAIN, marked)), json!({}))),
            [place],
            "{marked}"
        );
    }
    let all = json!({"context": {"includeDeclaration": false}});
    let found = editor.at("references", ("lib/db.yaml", &cursor(DB, "di§sk")), all.clone());
    assert_eq!(places(found), ["lib/db.yaml:5", "main.yaml:9", "main.yaml:14"]);
    let found = editor.at("references", ("main.yaml", &cursor(MAIN, "si§ze")), all);
    assert_eq!(places(found), ["env.yaml:0", "main.yaml:5", "main.yaml:9"]);
}

#[test]
fn a_rename_reaches_every_file_or_is_refused() {
    let site = project();
    let mut editor = Editor::start(&site, Value::Null);
    for (name, marked, old) in [
        ("lib/db.yaml", "di§sk", "disk"),
        ("lib/db.yaml", "vol§ume:", "volume"),
        ("main.yaml", "add§ress", "address"),
    ] {
        let text = cursor(if name == "main.yaml" { MAIN } else { DB }, marked);
        let edit = editor.at("rename", (name, &text), json!({"newName": "other"}));
        for (name, text) in [("main.yaml", MAIN), ("lib/db.yaml", DB)] {
            assert_eq!(
                editor.applied(name, &edit["changes"][editor.uri(name)]),
                text.replace(old, "other")
            );
        }
    }
    assert!(editor.told.iter().any(|it| {
        it["params"]["message"].as_str().is_some_and(|it| it.contains("--move volume=other"))
    }));

    site.write("twin.yaml", "heat_template_version: wallaby\nparameters: {size: {type: number}}");
    for (text, new, cause) in [
        (cursor(MAIN, "d§b:"), "pool", "already"),
        (cursor(MAIN, "d§b:"), "yes", "quotes"),
        (cursor(&with_resource("    type: [db"), "d§b:"), "other", "Mend the syntax of main.yaml"),
        (cursor(MAIN, "si§ze"), "other", "env.yaml:1 names this parameter, and something else"),
        (cursor(MAIN, "wall§aby"), "other", "Only a parameter"),
    ] {
        let refusal = editor.at("rename", ("main.yaml", &text), json!({"newName": new}));
        assert!(refusal.as_str().is_some_and(|it| it.contains(cause)), "{cause}: {refusal}");
    }
}

#[test]
fn a_rename_changes_each_use_and_nothing_else_however_it_is_written() {
    let site = project();
    let mut editor = Editor::start(&site, Value::Null);
    let group = "g: {type: OS::Heat::ResourceGroup, properties: {resource_def: {type: lib/db.yaml, properties: {disk: 1}}}}";
    let chain = "c: {type: OS::Heat::ResourceChain, properties: {resources: [lib/db.yaml], resource_properties: {disk: 1}}}";
    let value = |of: &str| format!("v: {{type: OS::Heat::Value, properties: {{value: {of}}}}}");
    // The name is renamed where it stands in capitals. A case with no such place is refused.
    for (declared, resources) in [
        ("add§ress", format!("{group}, {}", value("{get_attr: [g, resource.0.ADDRESS]}"))),
        (
            "add§ress",
            format!(
                "{group}, {}",
                value("[{get_attr: [g, attributes, ADDRESS]}, {get_attr: [g, refs_map, address]}]")
            ),
        ),
        ("di§sk", chain.to_owned()),
        ("§foo", "a: {type: OS::Heat::None, deletion_policy: {get_param: FOO}}".to_owned()),
        ("§foo", value("{get_param: {get_param: FOO}}")),
        ("§foo", value("[{get_param: &n foo}, *n]")),
        ("§foo", value("[&n foo, {get_param: *n}]")),
    ] {
        let old = declared.replace(CURSOR, "");
        let marked = format!(
            "heat_template_version: wallaby\nparameters: {{foo: {{type: string, default: Retain}}}}\nresources: {{{resources}}}\n"
        );
        let text = marked.replace(&old.to_uppercase(), &old);
        editor.edit("main.yaml", &text);
        let (file, own) =
            if old == "foo" { ("main.yaml", text.as_str()) } else { ("lib/db.yaml", DB) };
        let edit = editor.at("rename", (file, &cursor(own, declared)), json!({"newName": "bar"}));
        if text == marked {
            assert!(edit.is_string(), "{resources}: {edit}");
        } else {
            let renamed = editor.applied("main.yaml", &edit["changes"][editor.uri("main.yaml")]);
            assert_eq!(
                renamed.lines().last(),
                marked.replace(&old.to_uppercase(), "bar").lines().last(),
                "{edit}"
            );
        }
    }
}

#[test]
fn an_installed_plugins_types_are_known_and_the_store_stays_free() {
    let site = Site::new();
    let plugin = repository("tests/e2e/compatibility/releases/0.1.0/acme-disk.wasm");
    site.run(["plugin", "install", plugin.to_str().unwrap(), "--dev", "--yes"]).ok();
    let report = site.run(["plugin", "inspect", plugin.to_str().unwrap(), "-f", "json"]).json();
    let type_name = report["types"][0]["manifest"]["name"].as_str().unwrap();
    let mut editor = Editor::start(&site, Value::Null);
    let text = format!(
        "heat_template_version: wallaby\nresources:\n  a: {{type: '{type_name}', properties: {{nonsense: 1}}}}\n"
    );
    let found = editor.diagnostics("main.yaml", &text);
    assert!(
        brief(&found).iter().any(|it| it.1.contains("unknown property \"nonsense\"")),
        "{found:?}"
    );
    let items = editor.at("completion", ("main.yaml", &text.replace(type_name, "§")), json!({}));
    assert!(items.as_array().unwrap().iter().any(|it| it["label"] == type_name));
    editor.diagnostics("main.yaml", &text);

    // A server waits for as long as another process has the store.
    site.serve().stop().ok();
    editor.stop();
}

#[test]
fn no_place_in_any_part_of_a_file_ends_the_server() {
    let site = project();
    let mut editor = Editor::start(&site, Value::Null);
    for (at, _) in MAIN.char_indices().step_by(13) {
        for text in [format!("{}§", &MAIN[..at]), format!("{}§{}", &MAIN[..at], &MAIN[at..])] {
            assert!(editor.at("completion", ("main.yaml", &text), json!({})).is_array());
            assert!(!editor.at("hover", ("main.yaml", &text), json!({})).is_string());
        }
    }
    assert_eq!(editor.ask("workspace/symbol", json!({})), "workspace/symbol is not supported");
    editor.stop();
}

#[test]
#[ignore = "needs Neovim"]
fn neovim_shows_diagnostics_completes_and_follows_a_name_with_the_manuals_set_up() {
    let site = project();
    site.write("main.yaml", MAIN.replace("[pool, ", "[pol, "));
    let manual = std::fs::read_to_string(repository("docs/editors.md")).unwrap();
    site.write("init.lua", manual.split("```lua").nth(1).unwrap().split("```").next().unwrap());
    let cresset = site.command("lsp");
    let folder = std::path::Path::new(cresset.get_program()).parent().unwrap();
    let output = std::process::Command::new("nvim")
        .envs(cresset.get_envs().filter_map(|(name, value)| Some((name, value?))))
        .env("PATH", format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()))
        .current_dir(site.path(""))
        .args(["--headless", "-n", "-i", "NONE", "-u", "init.lua", "main.yaml", "-S"])
        .arg(repository("tests/e2e/editor/neovim.lua"))
        .output()
        .unwrap();
    let seen: Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    assert!(seen["message"].as_str().unwrap().contains("did you mean \"pool\""), "{seen}");
    assert_eq!(seen["fixed"], MAIN.lines().nth(17).unwrap());
    assert_eq!(seen["offered"], json!(["address"]));
    assert!(seen["defined_in"].as_str().unwrap().ends_with("/lib/db.yaml"), "{seen}");
}
