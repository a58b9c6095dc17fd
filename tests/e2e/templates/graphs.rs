//! `cresset stack graph`.

use crate::harness::Site;

const TEMPLATE: &str = r#"
heat_template_version: wallaby
resources:
  first: {type: OS::Heat::None}
  'a "<b>" & c': {type: OS::Heat::TestResource, properties: {fail: true}, depends_on: first}
"#;

#[test]
fn a_template_is_drawn_with_its_edges_and_its_names_stay_text() {
    let site = Site::without_credentials();
    site.write("t.yaml", TEMPLATE);
    for (language, edge) in [("mermaid", "-->"), ("dot", "->"), ("svg", "<path")] {
        let drawing = site.run(format!("stack graph -t t.yaml --as {language}")).ok().stdout;
        assert!(drawing.contains("first") && drawing.contains(edge), "{drawing}");
        assert!(!drawing.contains(r#"a "<b>""#), "{drawing}");
    }
}

#[test]
fn a_live_stack_is_drawn_with_its_states() {
    let site = Site::new();
    let stack = site.stack("s");
    stack.create(TEMPLATE).fails("CREATE_FAILED");
    let drawing = stack.run("graph", "--as svg").ok().stdout;
    assert!(drawing.contains("CREATE_COMPLETE") && drawing.contains("CREATE_FAILED"), "{drawing}");
    assert!(!drawing.contains("href"), "it needs no other file: {drawing}");
}
