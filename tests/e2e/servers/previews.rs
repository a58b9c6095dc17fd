//! What `--dry-run` says that a change will do to a server.

use serde_json::{Value, json};

use super::{id_of, lone, writes};
use crate::harness::Site;

#[test]
fn the_preview_tells_in_place_from_destructive_from_replace_and_names_the_cause() {
    let site = Site::new();
    let stack = site.stack("web");
    stack.create(&lone(json!({}))).ok();
    site.sim().clear_requests();
    let expect = |changes: Value, step: &str, cause: Option<&str>| {
        let plan = stack.update_with(&lone(changes), "--dry-run").ok().stdout;
        assert!(plan.contains(&format!("web (OS::Nova::Server): {step}\n")), "{plan}");
        let named = plan.lines().find(|line| line.contains("(the cause)"));
        assert_eq!(
            named.and_then(|line| line.split_whitespace().find(|it| it.ends_with(':'))),
            cause,
            "{plan}"
        );
    };
    let (rebuild, replace) = ("update destructively, DATA IS LOST", "replace, DATA IS LOST");

    expect(json!({"flavor": "m1.small"}), "update in place", None);
    expect(json!({"image": id_of(&site, "image", "images", "cirros")}), "update in place", None);
    expect(json!({"user_data": "a", "user_data_update_policy": "IGNORE"}), "update in place", None);
    expect(json!({"image": "fedora", "flavor": "m1.small"}), rebuild, Some("image:"));
    expect(
        json!({"user_data": "a", "user_data_update_policy": "REBUILD"}),
        rebuild,
        Some("user_data:"),
    );
    expect(json!({"image": "fedora", "image_update_policy": "REPLACE"}), replace, Some("image:"));
    expect(
        json!({"flavor": "m1.small", "flavor_update_policy": "REPLACE"}),
        replace,
        Some("flavor:"),
    );
    expect(json!({"image": "fedora", "user_data": "a"}), replace, Some("user_data:"));
    expect(json!({"image": "fedora", "key_name": "key"}), replace, Some("key_name:"));
    assert_eq!(writes(&site), [""; 0]);
}
