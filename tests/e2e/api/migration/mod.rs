//! `cresset migrate`, and a server that stands before Heat.

mod heat;

use std::io::Write as _;
use std::net::TcpStream;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use cresset_sim::{ADMIN, DEMO};
use hmac::{Hmac, KeyInit as _, Mac as _};
use reqwest::Method;
use serde_json::{Value, json};

use self::heat::{BORN, Heat, Manner};
use super::{Remote, body, column, group_of, heat as of_heat, hot, refused};
use crate::harness::{Http, Outcome, Server, Site, wait_until};

const NETWORKS: &str = "
heat_template_version: wallaby
resources:
  network: {type: OS::Neutron::Net, properties: {name: ours}}
  group:
    type: OS::Heat::ResourceGroup
    properties: {count: 2, resource_def: {type: OS::Heat::RandomString}}
outputs:
  secrets: {value: {get_attr: [group, value]}}
";

const SCALING: &str = "
heat_template_version: wallaby
resources:
  group:
    type: OS::Heat::AutoScalingGroup
    properties: {min_size: 1, max_size: 3, resource: {type: OS::Neutron::Net}}
  grow:
    type: OS::Heat::ScalingPolicy
    properties:
      {auto_scaling_group_id: {get_resource: group}, adjustment_type: change_in_capacity, scaling_adjustment: 1}
outputs:
  size: {value: {get_attr: [group, current_size]}}
  url: {value: {get_attr: [grow, alarm_url]}}
";

struct Clouds<'a> {
    site: &'a Site,
    server: Server<'a>,
    heat: Heat,
    /// `DEMO`, at the paths that are never passed to Heat.
    own: Http,
}

fn give_new_ids(export: &mut Value) {
    export["id"] = uuid::Uuid::new_v4().to_string().into();
    let entries = export["resources"].as_object_mut().unwrap().values_mut();
    entries.filter(|it| it["id"].is_string()).for_each(give_new_ids);
}

impl<'a> Clouds<'a> {
    fn new(site: &'a Site) -> Self {
        let heat = Heat::start(&site.cloud().project_id);
        site.configure(&format!(
            "[heat]\nurl = {0:?}\ncloudformation_url = {0:?}",
            heat.service.url
        ));
        let server = site.serve();
        let own = Http::new(&format!("{}/v1/-", server.url), Some(&site.cloud().token));
        Self { site, server, heat, own }
    }

    fn stack(&self, name: &str) -> Remote {
        let id = self.own.get(&format!("/stacks?name={name}")).ok()["stacks"][0]["id"].take();
        let id = id.as_str().unwrap().to_owned();
        Remote {
            http: Http::new(
                &format!("{}/stacks/{name}/{id}", self.own.base),
                self.own.token.as_deref(),
            ),
            id,
        }
    }

    /// Gives Heat a stack whose objects are in the cloud. Gives its export.
    fn give_heat(&self, name: &str, template: &str, before: impl FnOnce(&Remote)) -> Value {
        self.own.post("/stacks", &body(name, template)).ok();
        let stack = self.stack(name);
        stack.reaches("CREATE_COMPLETE");
        before(&stack);
        let mut export = stack.http.delete("/abandon").ok();
        stack.reaches("DELETE_COMPLETE");
        give_new_ids(&mut export);
        self.heat.holdings().exports.push(export.clone());
        export
    }

    fn migrate(&self, verb: &str) -> Outcome {
        let (heat, project) = (&self.heat.service.url, &self.site.cloud().project_id);
        self.server
            .run(&ADMIN, &format!("migrate {verb} --heat {heat} --project {project} -f json"))
    }

    fn names_here(&self) -> String {
        column(&self.own.get("/stacks").ok()["stacks"], "stack_name").join(" ")
    }

    fn writes(&self) -> usize {
        let requests = self.site.sim().requests();
        requests.iter().filter(|it| it.method != "GET" && !it.path.starts_with("/identity")).count()
    }
}

#[test]
fn a_project_moves_with_its_ids_times_and_secrets_and_no_write_to_the_cloud() {
    let site = Site::new();
    let clouds = Clouds::new(&site);
    let mut secrets = Value::Null;
    let export = clouds.give_heat("web", NETWORKS, |stack| secrets = stack.output("secrets"));
    clouds.own.post("/stacks", &body("newer", &hot(json!({})).to_string())).ok();
    let (member, writes) = (clouds.server.client(&DEMO), clouds.writes());
    assert_eq!(member.post("/stacks", &json!({"a": 1})).json, json!({"heat_was_sent": {"a": 1}}));
    let passed = clouds.heat.service.take_seen().pop().unwrap();
    assert_eq!(format!("http://{}", passed.header("host")), clouds.server.url);
    assert_eq!(Some(passed.header("x-auth-token")), member.token.as_deref());

    for _ in 0..2 {
        assert_eq!(clouds.migrate("run").json()[0]["stacks"], 2);
    }
    assert!(clouds.heat.holdings().exports.is_empty());
    assert_eq!(clouds.writes(), writes);
    assert_eq!(column(&member.get("/stacks").ok()["stacks"], "stack_name"), ["newer", "web"]);
    let stack = clouds.stack("web");
    let shown = stack.reaches("CREATE_COMPLETE");
    assert_eq!(
        [&shown["id"], &shown["creation_time"], &shown["stack_owner"]],
        [&export["id"], &json!(BORN), &json!("demo")]
    );
    assert_eq!((&shown["timeout_mins"], stack.output("secrets")), (&json!(45), secrets));
    let group = stack.resource_at("group", "CREATE_COMPLETE");
    assert_eq!(group["physical_resource_id"], export["resources"]["group"]["id"]);
    assert_eq!(group["creation_time"], BORN);

    let network =
        format!("/networks/{}", export["resources"]["network"]["resource_id"].as_str().unwrap());
    stack.http.delete("").ok();
    stack.reaches("DELETE_COMPLETE");
    assert!(!site.cloud().exists("network", &network));
    assert_eq!(clouds.names_here(), "newer");
}

#[test]
fn one_drifted_stack_keeps_its_whole_project_with_heat_until_it_is_mended() {
    let site = Site::new();
    let clouds = Clouds::new(&site);
    let export = clouds.give_heat("web", NETWORKS, |_| {});
    clouds.give_heat("other", SCALING, |_| {});
    let network =
        format!("/networks/{}", export["resources"]["network"]["resource_id"].as_str().unwrap());
    let rename = |name| site.cloud().put("network", &network, &json!({"network": {"name": name}}));
    rename("by hand");

    clouds.migrate("run").fails("network has another name");
    assert_eq!((clouds.heat.holdings().exports.len(), clouds.names_here()), (2, String::new()));
    assert_eq!(clouds.server.client(&DEMO).post("/stacks", &json!({})).status, 201);

    rename("ours");
    clouds.migrate("run").ok();
    assert_eq!(clouds.stack("web").id, export["id"]);
}

#[test]
fn a_member_that_the_template_does_not_account_for_is_not_left_behind() {
    let site = Site::new();
    let clouds = Clouds::new(&site);
    clouds.give_heat("web", NETWORKS, |_| {});
    let add = |members: &mut Value| members["7"] = members["0"].clone();
    add(&mut clouds.heat.holdings().exports[0]["resources"]["group"]["resources"]);
    clouds.migrate("run").fails("group/7 is in Heat's stack");
    assert_eq!(clouds.heat.holdings().exports.len(), 1);
}

#[test]
fn an_interrupted_move_takes_no_change_and_ends_with_what_heat_had_last() {
    let site = Site::new();
    let clouds = Clouds::new(&site);
    let export = clouds.give_heat("web", NETWORKS, |_| {});
    clouds.heat.holdings().abandon = Manner::IsRefused;
    clouds.migrate("run").fails("moved in part");

    let (stack, writes) = (clouds.stack("web"), clouds.writes());
    let through_the_catalog =
        clouds.server.client(&DEMO).delete(&format!("/stacks/web/{}", stack.id));
    for reply in [
        stack.http.delete(""),
        stack.http.delete("/abandon"),
        stack.patch("", &json!({})),
        through_the_catalog,
    ] {
        assert!(refused(reply, 503, "HTTPServiceUnavailable").contains("is moving"));
    }
    clouds.heat.holdings().exports[0]["tags"] = json!(["changed"]);
    clouds.heat.holdings().abandon = Manner::LosesItsAnswer;
    clouds.migrate("run").fails("moved in part");
    clouds.heat.holdings().abandon = Manner::Works;
    clouds.migrate("run").ok();

    assert_eq!((clouds.writes(), clouds.heat.holdings().exports.len()), (writes, 0));
    let shown = stack.reaches("CREATE_COMPLETE");
    assert_eq!([&shown["id"], &shown["tags"]], [&export["id"], &json!(["changed"])]);
    stack.http.delete("").ok();
    stack.reaches("DELETE_COMPLETE");
}

#[test]
fn a_url_that_heat_signed_still_scales_its_group_after_a_restart() {
    let site = Site::new();
    let mut clouds = Clouds::new(&site);
    let id = clouds.give_heat("web", SCALING, |_| {})["id"].take();
    let (key, secret) = ("a".repeat(32), "b".repeat(32));
    let arn = format!(
        "arn:openstack:heat::{}:stacks/web/{}",
        site.cloud().project_id,
        id.as_str().unwrap()
    );
    let path = format!("/v1/signal/{arn}/resources/grow");
    let query = format!("AWSAccessKeyId={key}&SignatureMethod=HmacSHA256&SignatureVersion=2");
    let mac = Hmac::<sha2::Sha256>::new_from_slice(secret.as_bytes()).unwrap();
    let mac = mac.chain_update(format!("POST\nheat.test:8000\n{path}\n{query}")).finalize();
    let signature = String::from_iter(url::form_urlencoded::byte_serialize(
        BASE64_STANDARD.encode(mac.into_bytes()).as_bytes(),
    ));
    let target = format!("{}?{query}&Signature={signature}", path.replace(':', "%3A"));
    let issued = format!("http://heat.test:8000{target}");
    clouds.heat.holdings().attributes = json!({"alarm_url": issued});
    clouds.heat.holdings().exports[0]["resources"]["grow"]["resource_data"] =
        json!({"user_id": "c".repeat(32), "access_key": key, "secret_key": secret});
    let signal = |server: &Server, target: &str| {
        server.anonymous().request(Method::POST, target).send().unwrap().status()
    };
    clouds.heat.service.take_seen();
    signal(&clouds.server, &target);
    assert_eq!(clouds.heat.service.take_seen().len(), 1);

    clouds.migrate("run").ok();
    clouds.server = clouds.server.crash_and_restart();
    assert_eq!(signal(&clouds.server, &target.replace("Signature=", "Signature=A")), 403);
    assert_eq!(signal(&clouds.server, &target), 200);
    let stack = clouds.stack("web");
    wait_until("a second member", || stack.output("size") == 2);
    assert_eq!(stack.output("url"), issued);
}

#[test]
fn configs_and_deployments_keep_their_ids_and_outputs_and_go_with_their_stack() {
    let site = Site::new();
    let clouds = Clouds::new(&site);
    let deployment = json!({"server": "far", "config": {"get_resource": "config"}, "signal_transport": "NO_SIGNAL"});
    let mut template = hot(json!({
        "config": of_heat("SoftwareConfig", json!({"config": "true"})),
        "deployment": of_heat("SoftwareDeployment", deployment),
    }));
    template["outputs"] = json!({"said": {"value": {"get_attr": ["deployment", "deploy_stdout"]}}});
    let list =
        |kind: &str| clouds.own.get(&format!("/{kind}")).ok()[kind].as_array().unwrap().clone();
    clouds.give_heat("web", &template.to_string(), |_| {
        let show = |it: &Value| clouds.own.get(&format!("/software_configs/{}", it["id"].as_str().unwrap())).ok()["software_config"].take();
        let mut heat = clouds.heat.holdings();
        (heat.configs, heat.deployments) = (list("software_configs").iter().map(show).collect(), list("software_deployments"));
        heat.deployments[0]["output_values"] = json!({"deploy_stdout": "done"});
        heat.configs.push(json!({"id": uuid::Uuid::new_v4().to_string(), "name": "loose", "creation_time": BORN}));
    });
    assert!(list("software_configs").is_empty());

    clouds.migrate("run").ok();
    let ids = |all: &[Value]| {
        std::collections::BTreeSet::from_iter(all.iter().map(|it| it["id"].to_string()))
    };
    assert_eq!(ids(&list("software_configs")), ids(&clouds.heat.holdings().configs));
    assert_eq!(list("software_deployments"), clouds.heat.holdings().deployments);
    let stack = clouds.stack("web");
    assert_eq!(stack.output("said"), "done");
    stack.http.delete("").ok();
    stack.reaches("DELETE_COMPLETE");
    assert_eq!(column(&list("software_configs").into(), "name"), ["loose"]);
}

#[test]
fn an_assessment_names_each_obstacle_and_changes_nothing() {
    let site = Site::new();
    let clouds = Clouds::new(&site);
    clouds.give_heat("web", NETWORKS, |_| {});
    assert_eq!(clouds.migrate("assess").json()[0]["can_move"], true);
    clouds.heat.holdings().has_snapshots = true;
    clouds.heat.holdings().exports[0]["template"]["resources"]["network"]["type"] =
        "Acme::Gadget".into();
    let sent = site.sim().requests().len();

    let obstacles = clouds.migrate("assess").json()[0]["obstacles"].to_string();
    assert!(obstacles.contains("snapshots") && obstacles.contains("Acme::Gadget"), "{obstacles}");
    assert!(
        site.sim().requests()[sent..]
            .iter()
            .all(|it| it.method == "GET" || it.path.ends_with("/tokens"))
    );
    assert!(clouds.heat.service.take_seen().iter().all(|it| it.line.starts_with("GET")));
    clouds.migrate("run").fails("snapshots");

    let at = |url: &str| format!("migrate run --heat {url}");
    clouds.server.run(&DEMO, &at(&clouds.heat.service.url)).fails("credentials of an admin");
    clouds.server.run(&ADMIN, &at(&clouds.server.url)).fails("is Cresset");
}

#[test]
fn a_project_goes_back_only_if_heat_adopts_all_of_it() {
    let site = Site::new();
    let clouds = Clouds::new(&site);
    clouds.give_heat("web", NETWORKS, |_| {});
    clouds.give_heat("scaling", SCALING, |_| {});
    clouds.migrate("run").ok();
    clouds.migrate("undo").fails("Heat cannot adopt group, an OS::Heat::AutoScalingGroup");
    let scaling = clouds.stack("scaling");
    scaling.http.delete("").ok();
    scaling.reaches("DELETE_COMPLETE");

    let writes = clouds.writes();
    clouds.heat.holdings().adopt = Manner::IsRefused;
    clouds.migrate("undo").fails("Heat cannot adopt it");
    assert!(clouds.heat.holdings().exports.is_empty());
    let stack = clouds.stack("web");
    stack.patch("", &json!({})).ok();
    stack.reaches("UPDATE_COMPLETE");

    clouds.heat.holdings().adopt = Manner::LosesItsAnswer;
    clouds.migrate("undo").fails("Heat may yet adopt");
    assert_eq!(stack.http.delete("").status, 503);
    clouds.migrate("undo").ok();
    assert_eq!((clouds.names_here(), clouds.writes()), (String::new(), writes));
    assert_eq!(column(&clouds.heat.holdings().exports.clone().into(), "name"), ["web"]);
}

#[test]
fn no_change_to_a_moving_project_reaches_heat_by_a_side_way() {
    let site = Site::new();
    let clouds = Clouds::new(&site);
    let id = clouds.give_heat("web", NETWORKS, |_| {})["id"].as_str().unwrap().to_owned();
    clouds.heat.holdings().abandon = Manner::IsRefused;
    clouds.migrate("run").fails("moved in part");
    clouds.heat.service.take_seen();

    assert_eq!(clouds.server.client(&ADMIN).delete(&format!("/stacks/web/{id}")).status, 503);
    let (project, token) = (&site.cloud().project_id, &site.cloud().token);
    for (line, body) in [
        (format!("DELETE /v1/x/stacks/../../{project}/stacks/web/{id}"), ""),
        (format!("DELETE /v1/x/stacks/%2e%2e/%2E%2E/{project}/stacks/web/{id}"), ""),
        (
            "POST /v1/?Action=DeleteStack&StackName=web".into(),
            "Action=DescribeStackResource&AWSAccessKeyId=k&Signature=s",
        ),
    ] {
        let mut stream =
            TcpStream::connect(clouds.server.url.trim_start_matches("http://")).unwrap();
        let fields = format!(
            "Host: h\r\nConnection: close\r\nX-Auth-Token: {token}\r\nContent-Length: {}",
            body.len()
        );
        write!(stream, "{line} HTTP/1.1\r\n{fields}\r\n\r\n{body}").unwrap();
        assert!(std::io::read_to_string(stream).unwrap().starts_with("HTTP/1.1 4"), "{line}");
    }
    assert!(clouds.heat.service.take_seen().is_empty());

    // A snapshot that is taken at Heat's own address, after the copy, is still not lost.
    clouds.heat.holdings().abandon = Manner::Works;
    clouds.heat.holdings().has_snapshots = true;
    clouds.migrate("run").fails("snapshots");
    assert_eq!(clouds.heat.holdings().exports.len(), 1);
}

#[test]
fn a_users_export_chooses_no_id_and_no_guests_key() {
    let site = Site::new();
    let server = site.serve();
    let client = server.client(&DEMO);
    let template = hot(json!({"group": group_of(1, of_heat("WaitConditionHandle", json!({})))}));
    let first = Remote::create(&client, &body("first", &template.to_string()));
    let (mut export, key) = (first.http.get("/export").ok(), "a".repeat(32));
    export["resources"]["group"]["resources"]["0"]["guest"] = json!({"access_key": key});
    export["resources"]["group"]["resource_id"] = "stale".into();

    let second =
        Remote::begin(&client, &json!({"stack_name": "second", "adopt_stack_data": export}));
    assert_ne!(second.reaches("ADOPT_COMPLETE")["id"], export["id"]);
    let (child, holder) = (second.child("group"), second.resource_at("group", "ADOPT_COMPLETE"));
    assert_ne!(holder["physical_resource_id"], export["resources"]["group"]["id"]);
    assert_eq!(holder["physical_resource_id"], child.get("").ok()["stack"]["id"]);
    assert!(!child.get("/resources/0").text.contains(&key));
}

#[test]
fn a_key_pair_stays_its_owners_to_delete() {
    let site = Site::new();
    let clouds = Clouds::new(&site);
    let pair = json!({"type": "OS::Nova::KeyPair", "properties": {"name": "door", "save_private_key": true}});
    clouds.give_heat("web", &hot(json!({"pair": pair})).to_string(), |_| {});
    clouds.migrate("run").ok();
    let stack = clouds.stack("web");
    stack.http.delete("").ok();
    stack.reaches("DELETE_COMPLETE");
    assert!(!site.cloud().exists("compute", "/os-keypairs/door"));
}
