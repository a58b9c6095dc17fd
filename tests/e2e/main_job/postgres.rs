//! Servers that share a PostgreSQL database. Each test starts one:
//! `cargo test -p cresset --test e2e postgres -- --ignored`.

#[path = "../../support/postgres.rs"]
mod database;

use cresset_sim::DEMO;
use rustix::process::Signal;
use serde_json::{Value, json};

use self::database::Postgres;
use super::{VALUES, hold, release};
use crate::harness::{Http, Site, wait_until};

fn use_database(site: &Site, database: &Postgres) {
    let (url, ca_file) = (database.url(), database.ca_file());
    site.configure(&format!(
        "[store]\nurl = '{url}'\nca_file = {ca_file:?}\nlease_seconds = 10\ntakeover_seconds = 5"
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

const STACKS: usize = 200;

const PORT_AND_VOLUME: &str = "
heat_template_version: 2021-04-16
resources:
  volume: {type: OS::Cinder::Volume, properties: {size: 1}}
  port: {type: OS::Neutron::Port, depends_on: volume, properties: {network: private}}
";

fn statuses(host: &Http) -> Vec<Value> {
    let listing = host.get("/stacks").json;
    listing["stacks"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|stack| stack["stack_status"].clone())
        .collect()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn three_hosts_finish_every_stack_through_a_kill_a_pause_and_a_database_restart() {
    let (site, mut database) = (Site::new(), Postgres::start());
    use_database(&site, &database);
    site.sim().configure(|settings| settings.transition_ms = 3000).unwrap();
    let (before, [killed, paused, steady]) =
        (site.inventory(), [site.serve(), site.serve(), site.serve()]);
    let hosts = [&killed, &paused, &steady].map(|server| server.client(&DEMO));
    let create = |numbers: std::ops::Range<usize>, hosts: &[Http]| {
        for (number, host) in numbers.zip(hosts.iter().cycle()) {
            host.post(
                "/stacks",
                &json!({"stack_name": format!("s{number}"), "template": PORT_AND_VOLUME}),
            )
            .ok();
        }
    };

    create(0..STACKS / 2, &hosts);
    killed.process.kill();
    paused.process.signal(Signal::STOP);
    wait_until("both were taken over", || {
        database.sql("SELECT count(*) FROM cresset_tenures WHERE epoch < 3") == "0"
    });
    paused.process.signal(Signal::CONT);
    create(STACKS / 2..STACKS, &hosts[2..]);
    database.stop();
    database.resume();

    let is_over = |status: &Value| status != "CREATE_IN_PROGRESS";
    wait_until("every stack was at rest", || {
        statuses(&hosts[1]).into_iter().filter(is_over).count() == STACKS
    });
    assert_eq!(statuses(&hosts[1]), ["CREATE_COMPLETE"; STACKS]);
    assert_eq!(
        site.inventory().added_since(&before),
        [["ports"; STACKS], ["volumes"; STACKS]].concat()
    );

    for stack in hosts[1].get("/stacks").ok()["stacks"].as_array().unwrap() {
        let (name, id) = (stack["stack_name"].as_str().unwrap(), stack["id"].as_str().unwrap());
        hosts[1].delete(&format!("/stacks/{name}/{id}")).ok();
    }
    wait_until("every stack was gone", || hosts[2].get("/stacks").ok()["stacks"] == json!([]));
    assert_eq!(site.inventory(), before);
}
