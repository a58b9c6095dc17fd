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

fn saved_forms(text: &str) -> [Vec<u8>; 6] {
    let windows = text.replace('\n', "\r\n");
    let marked = format!("\u{feff}{windows}");
    [
        text.into(),
        text.replace('\n', "\r").into(),
        windows.into(),
        marked.clone().into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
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

#[test]
fn an_encoding_that_no_mark_declares_is_named_and_not_guessed() {
    let site = Site::without_credentials();
    let utf32 = format!("\u{feff}{YAML}")
        .chars()
        .flat_map(|c| u32::from(c).to_le_bytes())
        .collect::<Vec<_>>();
    let unmarked =
        "heat_template_version: wallaby".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [utf32, unmarked] {
        site.write("t.yaml", bytes);
        site.run("validate -t t.yaml").fails("save it as UTF-8");
    }
}

#[test]
fn included_files_are_sent_as_heats_client_sends_them() {
    let site = Site::new();
    site.write(
        "shop/stack.yaml",
        "heat_template_version: wallaby
parameters: {text: {type: string}}
outputs: {said: {value: [{get_param: text}, {get_file: my%20note}]}}",
    );
    site.write("note", "in the working directory");
    std::os::unix::fs::symlink("shop/stack.yaml", site.path("link.yaml")).unwrap();
    let cases: [(&[u8], String); 4] = [
        (b"", String::new()),
        (b"\xef\xbb\xbfa\r\n", "\u{feff}a\r\n".to_owned()),
        (b"\xff\xfea\0", "//5hAA==\n".to_owned()),
        (&[0xff; 58], "/".repeat(76) + "\n/w==\n"),
    ];
    for ((bytes, sent), template) in
        cases.iter().zip(["shop/stack.yaml", "link.yaml"].iter().cycle())
    {
        site.write("shop/note", bytes);
        site.write("shop/my note", bytes);
        let said = said(&site, &["-t", template, "--parameter-file", "text=note"]);
        assert_eq!(said, json!([sent, sent]));
    }
    site.run("validate -t shop/stack.yaml --parameter-file text=shop/note")
        .fails("relative to the template");

    // With no template, there is only the working directory.
    let stack = site.stack("s");
    stack.run("create", "-t link.yaml --parameter text=a").ok();
    stack.run("update", "--existing --parameter-file text=note").ok();
    assert_eq!(stack.output("said")[0], "in the working directory");
}

#[test]
fn a_no_break_space_in_an_environment_is_named() {
    let site = Site::new();
    site.write("t.yaml", YAML);
    for (old, new) in [(": c", ":\u{a0}c"), ("  word", "\u{a0}\u{a0}word")] {
        site.write("site.env", ENVIRONMENT.replace(old, new));
        for command in ["validate", "stack create s"] {
            site.run(format!("{command} -t t.yaml -e site.env")).fails("no-break space");
        }
    }
}
