//! Files as people save them: encodings, line ends, odd names, and references between folders.

use serde_json::{Value, json};

use crate::harness::Site;

const YAML: &str = "\
heat_template_version: wallaby
parameters:
  word: {type: string}
outputs:
  said:
    value:
      - {get_param: word}
      - |
        naïve
        服务器 🔥
";
const JSON: &str = r#"{
  "AWSTemplateFormatVersion": "2010-09-09",
  "Parameters": {"word": {"Type": "String"}},
  "Outputs": {"said": {"Value": [{"Ref": "word"}, "naïve\n服务器 🔥\n"]}}
}
"#;
const ENVIRONMENT: &str = "parameters:\n  word: café\n";

fn saved_forms(text: &str) -> [Vec<u8>; 7] {
    let windows = text.replace('\n', "\r\n");
    let marked = format!("\u{feff}{windows}");
    [
        text.into(),
        text.replace('\n', "\r").into(),
        windows.clone().into(),
        marked.clone().into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ]
}

fn said(site: &Site, args: &[&str]) -> Value {
    let stack = site.stack("s");
    let mut created = stack.run("create", [args, &["-f", "json"]].concat()).json();
    stack.delete().ok();
    created["outputs"][0]["output_value"].take()
}

#[test]
fn encodings_and_line_ends_do_not_change_the_meaning() {
    let site = Site::new();
    for (name, text) in [("my stack.yaml", YAML), ("pile née.template", JSON)] {
        for (template, environment) in saved_forms(text).iter().zip(saved_forms(ENVIRONMENT)) {
            site.write(name, template);
            site.write("site one.env", environment);
            let said = said(&site, &["-t", name, "-e", "site one.env"]);
            assert_eq!(said, json!(["café", "naïve\n服务器 🔥\n"]), "{name}: {template:?}");
        }
    }
}

#[test]
fn a_legacy_encoding_is_refused_at_its_first_odd_byte() {
    let site = Site::without_credentials();
    site.write("t.yaml", b"heat_template_version: wallaby\ndescription: caf\xe9\n");
    let said = site.run("validate -t t.yaml").fails("not valid UTF-8").stderr;
    assert!(said.contains("t.yaml:2:17") && said.contains("Latin-1"), "{said}");
}

#[test]
fn a_name_is_relative_to_the_file_that_holds_it() {
    let site = Site::new();
    site.write(
        "app/root.yaml",
        "heat_template_version: wallaby
resources: {mapped: {type: My::Part}}
outputs: {said: {value: [{get_file: note.txt}, {get_attr: [mapped, note]}]}}",
    );
    site.write("app/note.txt", "root's");
    site.write("env/site.yaml", "resource_registry: {My::Part: '../my lib/part.yaml'}");
    site.write(
        "my lib/part.yaml",
        "heat_template_version: wallaby\noutputs: {note: {value: {get_file: note.txt}}}",
    );
    site.write("my lib/note.txt", "part's");
    let said = said(&site, &["-t", "app/root.yaml", "-e", "env/site.yaml"]);
    assert_eq!(said, json!(["root's", "part's"]));
}
