//! Servers that share a PostgreSQL database. Each test starts one:
//! `cargo test -p cresset --test e2e postgres -- --ignored`.

#[path = "../../support/postgres.rs"]
mod database;

use cresset_sim::{ADMIN, DEMO, Effect, Fault, READER};
use rustix::process::Signal;
use serde_json::{Value, json};

use self::database::Postgres;
use super::{VALUES, hold, release};
use crate::api::people::{Keystone, holding, member_only, shared_network};
use crate::harness::{Http, Site, wait_for, wait_until};
use crate::sandbox::puppet::{asking, install, plugin, template};

fn use_database(site: &Site, database: &Postgres) {
    let (url, ca_file) = (database.url(), database.ca_file());
    site.configure(&format!(
        "[store]\nurl = '{url}'\nca_file = {ca_file:?}\nlease_seconds = 10\ntakeover_seconds = 5\n\
         [cloud]\nservice_concurrency = {{ network = 4 }}"
    ));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_site_moves_to_postgres_where_commands_run_side_by_side() {
    let (site, database) = (Site::new(), Postgres::start());
    let (old, new) = (site.stack("old"), site.stack("new"));
    old.create(VALUES).ok();
    site.run("state backup state.bak").ok();
    use_database(&site, &database);
    site.run("state restore state.bak").ok();
    std::fs::remove_dir_all(site.home().join("store")).unwrap();

    let create = hold(&new);
    old.run("update", "--existing --parameter word=two").ok();
    site.run("state rotate-key").ok();
    release(&new);
    create.wait().ok();
    assert_eq!((old.output("word"), new.output("word")), ("two".into(), "one".into()));
    assert_eq!(database.sql("SELECT count(*) FROM cresset_leases"), "0");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_plugin_a_signal_and_a_revocation_reach_the_host_that_has_the_stack() {
    let (site, database) = (Site::new(), Postgres::start());
    use_database(&site, &database);
    let [one, other] = [site.serve(), site.serve()].map(|server| (server.client(&DEMO), server));
    let waits = json!({"name": "Test::Waits", "capabilities": {"imports": ["signals"]}});
    install(&site, &plugin("waits", "1.0.0", vec![waits])).ok();
    wait_until("the type was known", || one.0.get("/resource_types/Test::Waits").status == 200);

    let template = template("Test::Waits", &json!({"create": [["signals.receive"]]}));
    let [signalled, revoked] = ["signalled", "revoked"].map(|name| {
        let stack = one.0.post("/stacks", &json!({"stack_name": name, "template": template})).ok();
        let path = format!("/stacks/{name}/{}", stack["stack"]["id"].as_str().unwrap());
        let resource = || other.0.get(&format!("{path}/resources/it")).json["resource"].take();
        wait_until("it waited", || resource()["resource_status"] == "CREATE_IN_PROGRESS");
        path
    });
    let end_of = |path: &str| {
        wait_for("the end of the create", || {
            let stack = other.0.get(path).ok()["stack"].take();
            (stack["stack_status"] != "CREATE_IN_PROGRESS").then_some(stack)
        })
    };
    other.0.post(&format!("{signalled}/resources/it/signal"), &json!({})).ok();
    assert_eq!(end_of(&signalled)["stack_status"], "CREATE_COMPLETE");
    site.run("plugin revoke waits").ok();
    assert!(end_of(&revoked)["stack_status_reason"].as_str().unwrap().contains("revoked"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_plugins_lock_keeps_out_another_host_until_its_holder_dies() {
    let (site, database) = (Site::new(), Postgres::start());
    use_database(&site, &database);
    let mut locks = asking("Test::Locks", &["network GET /networks"]);
    locks["capabilities"]["imports"] = json!(["signals"]);
    install(&site, &plugin("locks", "1.0.0", vec![locks])).ok();
    let steps = json!([
        ["cloud.lock", "network", "x"],
        ["context.progress", "has it"],
        ["signals.receive"]
    ]);
    // A local command's stack has no trust, so the server cannot carry it on and lock again.
    site.write("holder.yaml", template("Test::Locks", &json!({"create": steps})));
    let mut holder = site.start("stack create holder -t holder.yaml");
    holder.until_printed("has it");

    let server = site.serve();
    let client = server.client(&DEMO);
    let begin = |name: &str, id: &str| {
        let template = template("Test::Locks", &json!({"create": [["cloud.lock", "network", id]]}));
        let reply = client.post("/stacks", &json!({"stack_name": name, "template": template}));
        Http::new(reply.header("location"), client.token.as_deref())
    };
    let is_complete =
        |stack: &Http| stack.get("").ok()["stack"]["stack_status"] == "CREATE_COMPLETE";
    let waiter = begin("waiter", "x");
    for name in ["later", "later-still"] {
        let other = begin(name, "y");
        wait_until("another lock was taken", || is_complete(&other));
    }
    assert!(!is_complete(&waiter));
    holder.kill();
    wait_until("the lock was free", || is_complete(&waiter));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn two_hosts_lose_no_update_of_a_deployment_and_bring_no_deleted_one_back() {
    let (site, database) = (Site::new(), Postgres::start());
    use_database(&site, &database);
    let [(one, _first), (other, _second)] =
        [site.serve(), site.serve()].map(|server| (server.client(&DEMO), server));
    let config = one.post("/software_configs", &json!({})).ok()["software_config"]["id"].take();
    for _ in 0..30 {
        let new = json!({"config_id": config, "server_id": "server"});
        let id = one.post("/software_deployments", &new).ok()["software_deployment"]["id"].take();
        let path = format!("/software_deployments/{}", id.as_str().unwrap());
        std::thread::scope(|scope| {
            scope.spawn(|| one.put(&path, &json!({"status_reason": "one"})).ok());
            other.put(&path, &json!({"output_values": {"by": "other"}})).ok();
        });
        let stored = one.get(&path).ok()["software_deployment"].take();
        assert_eq!([&stored["status_reason"], &stored["output_values"]["by"]], ["one", "other"]);
        std::thread::scope(|scope| {
            scope.spawn(|| one.put(&path, &json!({"status_reason": "again"})));
            other.delete(&path).ok();
        });
        assert_eq!(one.get(&path).status, 404);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn without_a_trust_an_order_runs_on_its_own_token_on_the_host_that_has_the_stack() {
    let (site, database) = (Site::new(), Postgres::start());
    use_database(&site, &database);
    let (one, other, keystone) = (site.serve(), site.serve(), Keystone::of(&site));
    let waits = json!({"type": "OS::Heat::TestResource", "properties": {"wait_secs": 3600}});
    let stack = json!({"stack_name": "web", "template": holding(&waits)});
    let id = one.client(&ADMIN).post("/stacks", &stack).ok()["stack"]["id"].take();
    let path = format!("/stacks/web/{}", id.as_str().unwrap());

    let narrow = keystone.application(&other, &ADMIN, member_only());
    let resources = json!({"it": waits, "net": shared_network()});
    let template = json!({"heat_template_version": "wallaby", "resources": resources});
    narrow.put(&path, &json!({"template": template})).ok();
    let net = wait_for("the network's create to end", || {
        let net = narrow.get(&format!("{path}/resources/net")).json["resource"].take();
        ["CREATE_FAILED", "CREATE_COMPLETE"]
            .iter()
            .any(|it| net["resource_status"] == *it)
            .then_some(net)
    });
    assert!(net["resource_status_reason"].as_str().unwrap().contains("403"), "{net}");
}

const STACKS: usize = 200;

const VOLUME_AND_PORT: &str = "
heat_template_version: 2021-04-16
resources:
  volume: {type: OS::Cinder::Volume, properties: {size: 1}}
  port: {type: OS::Neutron::Port, depends_on: volume, properties: {network: private}}
";

fn stacks(host: &Http) -> Vec<Value> {
    host.get("/stacks").json["stacks"].as_array().cloned().unwrap_or_default()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn three_hosts_finish_every_stack_through_a_kill_a_pause_and_a_database_restart() {
    let (site, mut database) = (Site::new(), Postgres::start());
    use_database(&site, &database);
    let (before, sim) = (site.inventory(), site.sim());
    let [killed, paused, steady] = [site.serve(), site.serve(), site.serve()];
    let hosts = [&killed, &paused, &steady].map(|server| server.client(&DEMO));
    // So that each host has ports under way, and more in its queue for Neutron.
    let slow = Fault::new(Effect::Delay { delay_ms: 4_000 }).method("POST").path("/ports$");
    sim.inject(slow.always()).unwrap();
    let create = |number: usize| {
        let stack = json!({"stack_name": format!("s{number}"), "template": VOLUME_AND_PORT});
        hosts[number % hosts.len()].post("/stacks", &stack).ok();
    };
    std::thread::scope(|scope| {
        for client in 0..25 {
            scope.spawn(move || (client..STACKS).step_by(25).for_each(create));
        }
    });

    killed.process.kill();
    paused.process.signal(Signal::STOP);
    sim.clear_faults().unwrap();
    let held = database.sql("SELECT count(*) FROM cresset_leases GROUP BY epoch ORDER BY epoch");
    let held: Vec<_> = held.lines().collect();
    println!("unfinished stacks by host: {held:?}");
    assert_eq!(held.len(), hosts.len());
    wait_until("both were taken over", || {
        database.sql("SELECT count(*) FROM cresset_tenures") == "1"
    });
    database.stop();
    database.resume();

    let is_over = |stack: &Value| stack["stack_status"] != "CREATE_IN_PROGRESS";
    wait_until("every stack was at rest", || {
        stacks(&hosts[2]).into_iter().filter(is_over).count() == STACKS
    });
    // Woken only now, it could make a twin that no create is left to sweep.
    paused.process.signal(Signal::CONT);
    wait_until("the woken host answered", || stacks(&hosts[1]).len() == STACKS);
    let all = stacks(&hosts[1]);
    assert_eq!(all.iter().find(|stack| stack["stack_status"] != "CREATE_COMPLETE"), None);
    let objects = [["ports"; STACKS], ["volumes"; STACKS]].concat();
    assert_eq!(site.inventory().added_since(&before), objects);

    for (stack, host) in all.iter().zip(hosts[1..].iter().cycle()) {
        let (name, id) = (stack["stack_name"].as_str().unwrap(), stack["id"].as_str().unwrap());
        host.delete(&format!("/stacks/{name}/{id}")).ok();
    }
    wait_until("every stack was gone", || hosts[2].get("/stacks").ok()["stacks"] == json!([]));
    assert_eq!(site.inventory(), before);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_plan_a_move_and_protection_pass_between_hosts() {
    let (site, database) = (Site::new(), Postgres::start());
    use_database(&site, &database);
    let (one, other, stack) = (site.serve(), site.serve(), site.stack("s"));
    let volume = json!({"type": "OS::Cinder::Volume", "properties": {"size": 1}});
    site.write("old.yaml", holding(&volume));
    site.write("new.yaml", holding(&json!({"type": "old.yaml"})));
    one.run(&DEMO, "stack create s -t old.yaml").ok();
    let id = stack.physical_id("it");

    let update = "stack update s -t new.yaml --move it=it/it --pre-update it/it --save-plan p";
    other.run(&READER, update).ok();
    one.run(&DEMO, "stack plan apply s p --no-wait").ok();
    wait_until("it paused", || !stack.run("hook poll", "").ok().stdout.is_empty());
    other.run(&DEMO, "stack protect s it/it").ok();
    one.process.kill();
    other.run(&DEMO, "stack hook clear s it/it").ok();
    other.run(&DEMO, "stack wait s").ok();
    other.run(&DEMO, "stack plan apply s p").fails("stale");

    other.run(&DEMO, "stack rollback s").ok();
    other.run(&DEMO, "stack delete s").fails("it is protected");
    assert_eq!(stack.physical_id("it"), id);
    assert_eq!(stack.run("history", "-f json").json().as_array().unwrap().len(), 3);
}
