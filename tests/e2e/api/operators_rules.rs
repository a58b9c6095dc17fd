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

#[test]
fn no_mark_template_or_import_leads_round_a_rule() {
    let site = Site::new();
    let (server, mut word) = (site.serve(), json!({"type": "OS::Heat::RandomString"}));
    let request = |resources| json!({"stack_name": "s", "template": hot(resources), "files": {"pair.yaml": PAIR}, "environment": {"resource_registry": {"Site::Pair": "pair.yaml"}}});
    let stack = Remote::create(&server.client(&DEMO), &request(json!({"word": word})));
    site.configure(
        "[engine.roles]\nactions.adopt = []\ntypes = {'OS::Heat::Random*' = [], 'Site::*' = []}",
    );
    let _server = server.crash_and_restart();

    let mapped = request(json!({"word": word, "new": {"type": "Site::Pair"}}));
    refused(stack.http.put("", &mapped), 403, "Forbidden");
    let mut importing = request(json!({"word": word, "net": {"type": "OS::Neutron::Net"}}));
    let made = site.cloud().post("network", "/networks", &json!({"network": {}}));
    importing["imports"] = json!({"net": made["network"]["id"]});
    assert!(stack.http.put("", &importing).text.contains("is turned off here"));
    for (mark, status) in [(true, 403), (false, 202)] {
        stack.patch("/resources/word", &json!({"mark_unhealthy": mark})).ok();
        assert_eq!(stack.http.put("", &request(json!({"word": word}))).status, status);
    }
    stack.reaches("UPDATE_COMPLETE");
    word["metadata"] = json!({"new": 1});
    stack.http.put("", &request(json!({"word": word}))).ok();
    assert!(
        stack.reaches("UPDATE_FAILED")["stack_status_reason"]
            .to_string()
            .contains("not authorized")
    );
}

#[test]
fn a_type_for_administrators_is_refused_to_others_until_a_rule_opens_it() {
    let site = Site::new();
    let flavor = json!({"type": "OS::Nova::Flavor", "properties": {"ram": 64, "vcpus": 1}});
    let (server, request) =
        (site.serve(), json!({"stack_name": "s", "template": hot(json!({"f": flavor}))}));
    let message = refused(server.client(&DEMO).post("/stacks", &request), 403, "Forbidden");
    assert!(message.contains("the type OS::Nova::Flavor needs the role admin"), "{message}");
    Remote::create(&server.client(&ADMIN), &request);

    site.configure("[engine.roles.types]\n'OS::Nova::Flavor' = ['member']");
    let server = server.crash_and_restart();
    assert!(server.client(&DEMO).get("/resource_types").text.contains("OS::Nova::Flavor"));
    // Now it is the cloud that refuses.
    Remote::begin(&server.client(&DEMO), &request).reaches("CREATE_FAILED");
}
