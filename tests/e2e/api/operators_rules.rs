//! `[engine.roles]`: which roles may use which actions and types.

use cresset_sim::{ADMIN, DEMO};
use serde_json::json;

use super::{PAIR, Remote, body, group_of, hot, refused};
use crate::harness::Site;

#[test]
fn a_rule_for_an_action_holds_on_every_route_to_it() {
    let site = Site::new();
    let server = site.serve();
    let stack = Remote::create(&server.client(&DEMO), &body("s", PAIR));
    stack.patch("", &json!({"parameters": {"word": "two"}})).ok();
    stack.reaches("UPDATE_COMPLETE");
    site.configure(
        "[engine.roles.actions]\nupdate = ['Admin']\ndelete = ['admin', 'janitor']\nabandon = []",
    );
    let server = server.crash_and_restart();

    stack.patch("/plans/next", &json!({"parameters": {"word": "three"}})).ok();
    for (reply, cause) in [
        (stack.patch("", &json!({})), "\"update\" needs the role Admin"),
        (stack.http.post("/plans/next/apply", &json!({})), "\"update\" needs"),
        (stack.http.post("/rollback", &json!({"to": 1})), "\"update\" needs"),
        (stack.http.delete(""), "needs the role admin or janitor"),
        (stack.http.get("/export"), "is turned off here"),
        (stack.http.delete("/abandon"), "is turned off here"),
    ] {
        let message = refused(reply, 403, "Forbidden");
        assert!(message.contains(cause), "{message}");
    }
    assert_eq!(stack.output("said"), "two");
    server.client(&ADMIN).delete(&stack.http.base).ok();
    stack.reaches("DELETE_COMPLETE");
}

#[test]
fn a_rule_for_a_type_holds_under_any_name_and_in_a_group_but_leaves_what_exists() {
    let site = Site::new();
    let (server, net) = (site.serve(), json!({"type": "OS::Neutron::Net"}));
    let subnet = json!({"type": "OS::Neutron::Subnet", "properties": {"network": {"get_resource": "old"}, "cidr": "10.1.0.0/24"}});
    let (client, request) =
        (server.client(&DEMO), |resources| json!({"stack_name": "s", "template": hot(resources)}));
    let stack = Remote::create(&client, &request(json!({"old": net, "sub": subnet})));
    site.configure("[engine.roles.types]\n'OS::Neutron::*' = ['admin']");
    let server = server.crash_and_restart();

    let mut mapped = request(json!({"old": net, "new": {"type": "My::Net"}}));
    mapped["environment"] = json!({"resource_registry": {"My::Net": "OS::Neutron::Net"}});
    for update in [
        request(json!({"old": net, "new": net})),
        request(json!({"old": net, "new": group_of(1, net.clone())})),
        request(json!({"old": {"type": "OS::Neutron::Net", "properties": {"name": "other"}}})),
        mapped,
    ] {
        let message = refused(stack.http.put("", &update), 403, "Forbidden");
        assert!(message.contains("the type OS::Neutron::Net needs the role admin"), "{message}");
    }
    let listed =
        |account| server.client(account).get("/resource_types").text.contains("OS::Neutron::Net");
    assert_eq!((listed(&DEMO), listed(&ADMIN)), (false, true));
    stack
        .http
        .put("", &request(json!({"old": net, "sub": subnet, "other": {"type": "OS::Heat::None"}})))
        .ok();
    stack.reaches("UPDATE_COMPLETE");
    stack.http.delete("").ok();
    stack.reaches("DELETE_COMPLETE");
}
