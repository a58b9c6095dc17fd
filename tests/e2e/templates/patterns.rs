//! `allowed_pattern`, with the verdicts of Python's `re`.

use serde_json::{Map, Value, json};

use crate::harness::Site;

/// A pattern, a value that it allows, and one that it does not.
const CASES: &[(&str, &str, &str)] = &[
    (r"[a-z]+(?=[.])*[.][a-z]+", "shop.example", "shop"),
    (r"(?!a){2}(?:^)+(?<=x)?\w", "b", "a"),
    (r"(?x) a \  [ #] b  # c", "a #b", "a#b"),
    (r"a(?#any [ text)+", "aa", "ab"),
    (r"(?a)\w+\b\d?", "ab1", "é"),
    (r"(?ai)k", "K", "\u{212a}"),
    (r"(?i)a(?-i:b)", "Ab", "AB"),
    (r"(?P<quote>['])(a)\2(?P=quote)", "'aa'", "'aa"),
    (r"(<)?a(?(1)>|;)", "<a>", "<a;"),
    (r"a++b|(?>c+)c", "aab", "cc"),
    (r"\141\0?[\b\60]\x41\N{EM DASH}", "a0A—", "a1A—"),
    (r"[]a&&[~-]{,4}x{}", "]&[-x{}", "bx{}"),
    (r"[\u0020-\uD800]+\uDFFF?", "é", "\u{e000}"),
    (r"\w{1,255}", "𠀀²", "a،"),
    (r"(\w{1,63}\.){1,127}.{1,65535}", "a.b.c", "a."),
    (r"a$\n", "a\n", "a"),
    (r"(?s).*?$", "a", "a\n"),
    (r"v1|v10", "v1", "v10"),
];

/// The lines of the errors that `validate` finds in parameters with these patterns and defaults.
fn errors<'a>(cases: impl Iterator<Item = (&'a str, &'a str)>) -> Vec<String> {
    let parameter = |(number, (pattern, default))| {
        let constraints = json!([{"allowed_pattern": pattern}]);
        (
            format!("p{number}"),
            json!({"type": "string", "default": default, "constraints": constraints}),
        )
    };
    let parameters: Map<_, Value> = cases.enumerate().map(parameter).collect();
    let template = json!({"heat_template_version": "wallaby", "parameters": parameters});
    let site = Site::without_credentials();
    site.write("t.json", format!("{template:#}"));
    let said = site.run("validate -t t.json").stderr;
    said.lines().filter(|line| line.starts_with("error")).map(str::to_owned).collect()
}

#[test]
fn a_pattern_means_what_it_means_to_python() {
    assert_eq!(errors(CASES.iter().map(|case| (case.0, case.1))), [""; 0]);
    let refusals = errors(CASES.iter().map(|case| (case.0, case.2)));
    assert_eq!(refusals.len(), CASES.len(), "{refusals:#?}");
}

#[test]
fn a_pattern_that_python_refuses_is_refused_with_the_cause() {
    let deep = "(".repeat(4000);
    let cases = [
        (r"\p{L}", "not an escape"),
        ("(?<name>a)", "no meaning after (?"),
        ("a**", "nothing to repeat"),
        ("[z-a]", "a range must"),
        ("(?<=a+)b", "fixed width"),
        (r"(a\1)", "before its end"),
        ("(a", "not closed"),
        (&deep, "deep"),
    ];
    let found = errors(cases.iter().map(|case| (case.0, "a")));
    assert_eq!(found.len(), cases.len(), "{found:#?}");
    for ((_, cause), error) in cases.iter().zip(found) {
        assert!(error.contains(cause), "{error}");
    }
}
