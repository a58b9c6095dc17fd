//! Input past a limit is refused with the limit's name.

use crate::harness::Site;

fn with_value(value: &str) -> String {
    format!(
        "heat_template_version: wallaby
resources:
  it:
    type: OS::Heat::Value
    properties:
      value: {value}"
    )
}

#[track_caller]
fn assert_refused(site: &Site, template: &str, limit: &str) {
    site.write("t.yaml", template);
    site.run("validate -t t.yaml").fails(limit);
}

#[test]
fn documents_that_would_exhaust_the_stack_or_memory_are_refused() {
    let site = Site::without_credentials();
    let deep = "[".repeat(200_000) + &"]".repeat(200_000);
    assert_refused(&site, &with_value(&deep), "max_depth");
    assert_refused(&site, &format!(r#"{{"Resources": {deep}}}"#), "max_depth");

    let level = |n: usize| format!("&a{n} [{}]", format!("*a{}, ", n - 1).repeat(10));
    let laughs: Vec<_> = (1..30).map(level).collect();
    let laughs = format!("[&a0 ha, {}]", laughs.join(", "));
    assert_refused(&site, &with_value(&laughs), "max_alias_bytes");
}

#[test]
fn values_that_would_exhaust_memory_or_time_are_refused() {
    let site = Site::without_credentials();
    let lists: Vec<_> = (0..12).map(|n| format!("<{n}>: [a, b, c, d, e, f, g, h]")).collect();
    let repeat = format!("{{repeat: {{template: x, for_each: {{{}}}}}}}", lists.join(", "));
    assert_refused(&site, &with_value(&repeat), "max_value_bytes");

    let grow = |inner: String, _| {
        format!("{{str_replace: {{template: {inner}, params: {{x: {}}}}}}}", "x".repeat(100))
    };
    assert_refused(&site, &with_value(&(0..9).fold("x".into(), grow)), "max_value_bytes");

    let endless = "{yaql: {expression: 'range(1000000000).toList()'}}";
    assert_refused(&site, &with_value(endless), "max_yaql_items");

    let backtracking = format!(
        r"heat_template_version: wallaby
parameters:
  p: {{type: string, default: {}, constraints: [allowed_pattern: '(a*)*\1b']}}",
        "a".repeat(60)
    );
    assert_refused(&site, &backtracking, "max_pattern_steps");
}

#[test]
fn a_template_that_nests_itself_is_refused() {
    let template = "heat_template_version: wallaby\nresources: {again: {type: t.yaml}}";
    assert_refused(&Site::without_credentials(), template, "Recursion depth exceeds 10");
}

#[test]
fn limits_come_from_the_configuration() {
    let site = Site::without_credentials();
    let two = with_value("1") + "\n  other: {type: OS::Heat::None}";
    site.configure("[engine.limits]\nmax_resources = 1");
    assert_refused(&site, &two, "max_resources");
    site.configure("[engine.limits]\nmax_template_bytes = 50");
    assert_refused(&site, &two, "max_template_bytes");
}
