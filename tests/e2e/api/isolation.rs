//! Nothing crosses projects. The routes come from the manual, which a unit test keeps whole.

use cresset_sim::{ADMIN, ALT, DEMO, Effect, Fault, READER};
use reqwest::Method;
use serde_json::{Value, json};

use super::{PAIR, Remote, WAITING, body, column, refused};
use crate::harness::{Http, Reply, Server, Site, repository, wait_until};

/// A word that all of the first tenant's things hold.
const PRIVATE: &str = "confidential";

/// One method of one route, aimed at the first tenant's things.
#[derive(Debug)]
struct Route {
    method: Method,
    path: String,
    role: String,
    names_an_object: bool,
}

/// One of everything, in the project of `DEMO`.
struct Things {
    stack: Remote,
    /// What the last segment of a route stands for, by the segment before it.
    names: Vec<(&'static str, Value)>,
}

impl Things {
    fn new(server: &Server) -> Self {
        let client = server.client(&DEMO);
        let stack = Remote::create(&client, &body(PRIVATE, &PAIR.replace("one", PRIVATE)));
        let snapshot = stack.http.post("/snapshots", &json!({"name": PRIVATE})).ok();
        stack.reaches("SNAPSHOT_COMPLETE");
        let config =
            &client.post("/software_configs", &json!({"name": PRIVATE})).ok()["software_config"];
        let request =
            json!({"config_id": config["id"], "server_id": "server", "status_reason": PRIVATE});
        let deployment =
            &client.post("/software_deployments", &request).ok()["software_deployment"];
        let names = vec![
            ("outputs", json!("said")),
            ("snapshots", snapshot["id"].clone()),
            ("events", stack.http.get("/resources/first/events").ok()["events"][0]["id"].clone()),
            ("software_configs", config["id"].clone()),
            ("software_deployments", deployment["id"].clone()),
            ("metadata", json!("server")),
        ];
        Self { stack, names }
    }

    fn fill(&self, pattern: &str) -> String {
        let mut path = pattern.replace(
            "{stack}/{id}/{arn_end}",
            &format!("arn:openstack:heat::p:stacks/{PRIVATE}/{{id}}"),
        );
        for (collection, name) in &self.names {
            let [from, to] =
                ["{name}", name.as_str().unwrap()].map(|last| format!("/{collection}/{last}"));
            path = path.replace(&from, &to);
        }
        let path = path
            .replace("{*rest}", "resources/first")
            .replace("{stack}", PRIVATE)
            .replace("{id}", &self.stack.id);
        path.replace("{resource}", "first").replace(['{', '}'], "")
    }

    fn routes(&self) -> Vec<Route> {
        let manual = std::fs::read_to_string(repository("docs/api.md")).unwrap();
        let mut routes = Vec::new();
        for row in manual.lines() {
            let cells: Vec<_> = row.split('|').map(|cell| cell.trim().trim_matches('`')).collect();
            let ["", methods, pattern, role @ ("reader" | "member" | "admin"), ..] = cells[..]
            else {
                continue;
            };
            let of_software = pattern.starts_with("/software") && pattern.ends_with("s/{name}");
            routes.extend(methods.split(", ").map(|method| Route {
                method: method.parse().unwrap(),
                path: self.fill(pattern),
                role: role.to_owned(),
                names_an_object: pattern.contains("{stack}") || of_software,
            }));
        }
        assert!(routes.len() > 70, "{routes:?}");
        routes
    }

    /// All that the owner can read, to compare before and after.
    fn state(&self, owner: &Http) -> Vec<String> {
        let stack =
            ["", "/events", "/resources", "/snapshots"].map(|path| self.stack.http.get(path).text);
        let others = ["/stacks", "/software_configs", "/software_deployments"]
            .map(|path| owner.get(path).text);
        stack.into_iter().chain(others).collect()
    }
}

fn send(client: &Http, route: &Route) -> Reply {
    Reply::of(client.request(route.method.clone(), &route.path).json(&json!({})))
}

#[test]
fn another_tenant_a_guest_and_a_stranger_get_nothing_from_any_route() {
    let site = Site::new();
    let server = site.serve();
    let (things, owner, other) = (Things::new(&server), server.client(&DEMO), server.client(&ALT));
    let guest = Remote::begin(&owner, &body("neighbour", WAITING)).guest();
    let before = things.state(&owner);

    for route in things.routes() {
        let tokens = [
            (None, 401),
            (Some("wrong"), 401),
            (other.token.as_deref(), 403),
            (guest.token.as_deref(), 403),
        ];
        for (token, status) in tokens {
            assert_eq!(
                send(&Http::new(&owner.base, token), &route).status,
                status,
                "{route:?} with {token:?}"
            );
        }
        let reply = send(&other, &route);
        if route.names_an_object {
            assert_eq!(reply.status, 404, "{route:?} under the other project: {}", reply.text);
        } else {
            assert!(!reply.text.contains(PRIVATE), "{route:?}: {}", reply.text);
        }
    }
    assert_eq!(things.state(&owner), before);
}

#[test]
fn each_route_needs_the_role_that_the_manual_gives() {
    let site = Site::new();
    let server = site.serve();
    let (things, member, reader) =
        (Things::new(&server), server.client(&DEMO), server.client(&READER));
    for route in things.routes() {
        assert_eq!(send(&reader, &route).status == 403, route.role != "reader", "{route:?}");
        if route.role == "admin" {
            assert_eq!(send(&member, &route).status, 403, "{route:?}");
        }
    }
    let actions = format!("{}/actions", things.stack.http.base);
    refused(reader.post(&actions, &json!({"suspend": null})), 403, "Forbidden");
    things.stack.reaches("SNAPSHOT_COMPLETE");
}

#[test]
fn the_header_of_local_commands_means_nothing_on_the_network() {
    let site = Site::new();
    let server = site.serve();
    let request = server.anonymous().request(Method::GET, "/v1/-/services");
    assert_eq!(Reply::of(request.header(cresset_api::CLOUD_HEADER, "e30=")).status, 401);
}

#[test]
fn an_admin_sees_every_projects_stacks() {
    let site = Site::new();
    let server = site.serve();
    let stack = Remote::create(&server.client(&DEMO), &body("web", PAIR));
    let admin = server.client(&ADMIN);
    assert_eq!(column(&admin.get("/stacks").ok()["stacks"], "project"), [DEMO.project_id()]);
    assert_eq!(admin.get(&stack.http.base).ok()["stack"]["id"], stack.id);
    assert_eq!(column(&admin.get("/services").ok()["services"], "status"), ["up"]);
    refused(server.client(&ALT).get("/stacks?global_tenant=True"), 403, "Forbidden");
}

#[test]
fn a_registry_belongs_to_its_own_stack() {
    let site = Site::new();
    let server = site.serve();
    let template = "heat_template_version: wallaby\nresources: {it: {type: My::Thing}}";
    let mut mapped = body("mapped", template);
    mapped["environment"] = json!({"resource_registry": {"My::Thing": "OS::Heat::None", "OS::Heat::Value": "OS::Heat::None"}});
    Remote::create(&server.client(&DEMO), &mapped);

    for account in [&DEMO, &ALT] {
        let client = server.client(account);
        let message =
            refused(client.post("/stacks", &body("bare", template)), 400, "StackValidationFailed");
        assert!(message.contains("My::Thing"), "{message}");
        assert_eq!(Remote::create(&client, &body("plain", PAIR)).output("said"), "one");
    }
}

#[test]
fn quotas_and_rates_bind_one_project_and_not_the_next() {
    let site = Site::new();
    site.configure(
        "[engine.quotas]\nstacks = 1\n[server]\nrequests_per_second = 1\nrequest_burst = 20",
    );
    let server = site.serve();
    let (first, second) = (server.client(&DEMO), server.client(&ALT));
    first.post("/stacks", &body("a", PAIR)).ok();
    refused(first.post("/stacks", &body("b", PAIR)), 400, "RequestLimitExceeded");
    let throttled =
        (0..1000).map(|_| first.get("/build_info")).find(|reply| reply.status == 429).unwrap();
    assert!(throttled.header("retry-after").parse::<u32>().is_ok());
    second.post("/stacks", &body("a", PAIR)).ok();
}

#[test]
fn a_project_whose_work_and_requests_are_stuck_holds_up_no_other() {
    let site = Site::new();
    site.configure("[engine.quotas]\nrunning_actions = 2\n[server]\nrequests_at_once = 1");
    let server = site.serve();
    let (stuck, other) = (server.client(&DEMO), server.client(&ALT));
    let hang = |method, path| {
        site.sim().inject(Fault::new(Effect::Hang).method(method).path(path).always()).unwrap();
    };
    let running = || server.anonymous().get("/metrics").text;

    hang("POST", "/volumes");
    let volume = json!({"type": "OS::Cinder::Volume", "properties": {"size": 1}});
    let many: serde_json::Map<_, _> = (0..50).map(|n| (format!("v{n}"), volume.clone())).collect();
    let template = json!({"heat_template_version": "wallaby", "resources": many});
    Remote::begin(&stuck, &body("many", &template.to_string()));
    wait_until("its actions to stick", || running().contains("cresset_running_actions 2"));

    hang("GET", "/images");
    let checked = "{heat_template_version: wallaby, parameters: \
        {image: {type: string, default: fedora, constraints: [custom_constraint: glance.image]}}}";
    let request = stuck.request(Method::POST, "/stacks/preview").json(&body("image", checked));
    // It ends in an error when the server does.
    std::thread::spawn(|| request.send());
    wait_until("its request to stick", || {
        site.sim().requests().iter().any(|request| request.path.contains("/images"))
    });

    assert_eq!(Remote::create(&other, &body("web", PAIR)).output("said"), "one");
}

#[test]
fn an_admin_deletes_a_projects_stack_through_its_owners_trust() {
    let site = Site::new();
    let (before, server) = (site.inventory(), site.serve());
    let template = "{heat_template_version: wallaby, \
        resources: {disk: {type: OS::Cinder::Volume, properties: {size: 1}}}}";
    let stack = Remote::create(&server.client(&DEMO), &body("web", template));
    server.client(&ADMIN).delete(&stack.http.base).ok();
    stack.reaches("DELETE_COMPLETE");
    assert_eq!(site.inventory(), before);
}
