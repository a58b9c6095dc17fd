//! Images that Glance downloads.

use serde_json::json;

use super::template;
use crate::harness::Site;

#[test]
fn protection_stops_a_delete_but_not_the_rollback_of_a_create() {
    let site = Site::new();
    let (before, stack) = (site.inventory(), site.stack("images"));
    let image = json!({"location": "https://images.example.org/a.raw", "disk_format": "raw", "container_format": "bare", "protected": true});
    let mut resources = json!({"image": {"type": "OS::Glance::WebImage", "properties": image}});
    let protected = template(&resources);
    resources["fails"] = json!({"type": "OS::Heat::TestResource", "depends_on": "image", "properties": {"fail": true}});
    stack.create_with(&template(&resources), "--enable-rollback").exits(1);
    assert_eq!((stack.status(), site.inventory()), ("ROLLBACK_COMPLETE".to_owned(), before));

    stack.update(&protected).ok();
    stack
        .update(&protected.replace("true", "false").replace("a.raw", "b.raw"))
        .fails("take the protection off");
    stack.delete().fails("is protected");
}
