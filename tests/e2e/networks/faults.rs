//! Lost answers, crashes and blocked deletes.

use std::collections::BTreeSet;

use cresset_sim::{Effect, Fault};
use serde_json::json;

use super::{SECOND, SITE, assert_second, site_objects, template};
use crate::harness::{Process, Site, Stack};

/// A method, and a pattern for its path.
type Route = (String, String);
type Step = fn(&Stack) -> Process;

const STEPS: [Step; 3] = [
    |stack| stack.start_with("create", SITE, ""),
    |stack| stack.start_with("update", SITE, SECOND),
    |stack| stack.start("delete", "--yes"),
];

/// The routes that each step writes to when nothing goes wrong.
fn routes() -> [BTreeSet<Route>; 3] {
    let site = Site::without_grace();
    let stack = site.stack("site");
    let pattern = |path: &str| {
        let varies = |part: &str| part.len() == 36 || part.starts_with("cresset-");
        let parts = path.split('/').map(|part| if varies(part) { "[^/]+" } else { part });
        parts.collect::<Vec<_>>().join("/") + "$"
    };
    STEPS.map(|step| {
        site.sim().clear_requests();
        step(&stack).wait().ok();
        let writes = site.sim().requests().into_iter().filter(|request| request.is_write());
        writes.map(|request| (request.method, pattern(&request.path))).collect()
    })
}

/// Takes the stack through its life, with `effect` on the first writes to each
/// route, and checks after each step that the cloud holds just what it should.
/// `finish` is given the number of routes and the step's command.
fn sweep(
    routes: &[BTreeSet<Route>; 3],
    effect: &Effect,
    times: u64,
    finish: impl Fn(&Site, &Stack, usize, Process),
) {
    let site = Site::without_grace();
    let (before, stack) = (site.inventory(), site.stack("site"));
    for (index, (step, routes)) in STEPS.iter().zip(routes).enumerate() {
        assert!(routes.len() > 5, "{routes:?}");
        for (method, path) in routes {
            site.sim()
                .inject(Fault::new(effect.clone()).method(method).path(path).times(times))
                .unwrap();
        }
        finish(&site, &stack, routes.len(), step(&stack));
        site.sim().clear_faults().unwrap();
        let expected = if index < 2 { site_objects() } else { Vec::new() };
        assert_eq!(site.inventory().added_since(&before), expected, "{effect:?}, step {index}");
        if index == 1 {
            assert_second(&site, &stack);
        }
    }
}

#[test]
fn a_lost_answer_on_any_route_leaves_one_of_everything() {
    let routes = routes();
    for effect in [Effect::LostReply, Effect::Dropped] {
        sweep(&routes, &effect, 4, |_, _, _, process| drop(process.wait().ok()));
    }
}

#[test]
fn a_crash_at_any_route_is_carried_on_from() {
    sweep(&routes(), &Effect::HangAfter, 1, |site, stack, mut left, mut process| {
        let armed = || site.sim().faults().unwrap().len();
        // Each fault holds its request for ever, so the command cannot end by itself after one.
        while left > 0 {
            process.until("the next request to hang", |_| armed() < left);
            process.kill();
            left = armed();
            process = stack.start("wait", "");
        }
        process.wait().ok();
    });
}

#[test]
fn a_subnet_goes_after_its_ports_and_outwaits_a_passing_conflict() {
    let site = Site::without_grace();
    let (before, stack) = (site.inventory(), site.stack("net"));
    stack.create(&template(SUBNET_AND_PORT)).ok();
    let conflict = Effect::Status { status: 409, retry_after: None };
    site.sim().inject(Fault::new(conflict).method("DELETE").path("/subnets/").times(2)).unwrap();
    site.sim()
        .inject(Fault::new(Effect::Delay { delay_ms: 300 }).method("DELETE").path("/ports/"))
        .unwrap();
    stack.delete().ok();

    let deletes = site.sim().requests().into_iter().filter(|request| request.method == "DELETE");
    let order: Vec<_> =
        deletes.filter_map(|it| it.path.rsplit('/').nth(1).map(str::to_owned)).collect();
    assert_eq!(order, ["ports", "subnets", "subnets", "subnets", "networks"]);
    assert_eq!(site.inventory(), before);
}

#[test]
fn a_subnet_that_stays_blocked_names_the_port_in_its_way() {
    let site = Site::without_grace();
    let (before, stack) = (site.inventory(), site.stack("net"));
    stack.create(&template(SUBNET_AND_PORT)).ok();
    let port = json!({"port": {"network_id": stack.physical_id("net"), "name": "squatter"}});
    let port = site.cloud().post("network", "/ports", &port);
    let id = port["port"]["id"].as_str().unwrap();
    stack.delete().fails(&format!("is still in use by port {id} (\"squatter\")"));

    site.cloud().delete("network", &format!("/ports/{id}"));
    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}

const SUBNET_AND_PORT: &str = "
    net: [Net, {}]
    subnet: [Subnet, {network: {get_resource: net}, cidr: 10.72.0.0/24}]
    port: [Port, {network: {get_resource: net}}]
";

#[test]
fn a_token_that_lasts_two_seconds_outlives_a_slow_create() {
    let site = Site::without_grace();
    site.sim().configure(|settings| settings.token_lifetime_ms = 2000).unwrap();
    let slow = Effect::Delay { delay_ms: 1200 };
    site.sim().inject(Fault::new(slow).path("/network/").always()).unwrap();
    site.stack("net").create(&template(SUBNET_AND_PORT)).ok();
    let requests = site.sim().requests();
    assert!(requests.iter().filter(|request| request.path.ends_with("/auth/tokens")).count() > 2);
}

#[test]
fn nothing_is_written_when_nothing_has_changed_or_drifted() {
    let site = Site::without_grace();
    let stack = site.stack("site");
    stack.create(SITE).ok();
    site.sim().clear_requests();
    stack.update(SITE).ok();
    stack.update_with(SITE, "--converge").ok();
    stack.run("check", "").ok();
    let writes: Vec<_> = site.sim().requests().into_iter().filter(|it| it.is_write()).collect();
    assert!(writes.is_empty(), "{writes:?}");
}
