//! Server groups that the template names, when the answer to their create is lost.

use cresset_sim::{Effect, Fault};
use serde_json::json;

use super::template;
use crate::harness::Site;

#[test]
fn a_named_group_is_made_once_and_its_namesake_is_left_alone() {
    let refused = Effect::Status { status: 503, retry_after: None };
    let cases = [
        (Site::without_grace(), refused),
        (Site::new(), Effect::LostReply),
        (Site::new(), Effect::Late { delay_ms: 5000 }),
    ];
    for (site, effect) in cases {
        let namesake = json!({"server_group": {"name": "web", "policy": "anti-affinity"}});
        site.cloud().post("compute", "/os-server-groups", &namesake);
        let (before, stack) = (site.inventory(), site.stack("web"));
        site.sim().inject(Fault::new(effect).method("POST").path("/os-server-groups$")).unwrap();

        stack
            .create(&template("group: {type: OS::Nova::ServerGroup, properties: {name: web}}"))
            .ok();
        assert_eq!(site.inventory().added_since(&before), ["server_groups"]);
        assert!(!before.0.contains(&("server_groups", stack.physical_id("group"))));
        stack.run("check", "").ok();
        stack.run("update", "--existing").ok();
        stack.delete().ok();
        assert_eq!(site.inventory(), before);
    }
}
