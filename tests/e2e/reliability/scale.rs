//! What a stack of many servers asks of the cloud while they all build.

use std::time::Duration;

use cresset_sim::Logged;
use serde_json::json;

use super::host::Order;
use super::life::submission;
use super::world::{Checkpoint, Pace, World};
use crate::harness::PATIENCE;

const ROUNDS: usize = 3;

fn is_first_page(request: &Logged) -> bool {
    request.path.ends_with("/servers/detail") && !request.query.contains("marker=")
}

async fn until(mut condition: impl FnMut() -> bool) {
    let waiting = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    tokio::time::timeout(PATIENCE, waiting).await.unwrap();
}

async fn assert_polls_are_shared(servers: usize, page_size: usize) {
    let mut world = World::start(&Checkpoint::fresh(), Pace::SLOW).await.unwrap();
    let sim = world.sim.clone();
    sim.configure(|it| (it.build_ms, it.page_size) = (Some(86_400_000), page_size)).unwrap();
    let networks = json!([{"allocate_network": "none"}]);
    let properties = json!({"image": "cirros", "flavor": "m1.tiny", "networks": networks});
    let server = json!({"type": "OS::Nova::Server", "properties": properties});
    let resources = (0..servers).map(|number| (format!("server{number}"), server.clone()));
    let order = Order::apply(submission(resources.collect()), false);
    world.give(&order).await.unwrap().unwrap();
    until(|| {
        sim.traffic().writes >= servers as u64 && world.engine.activity().running_actions == 0
    })
    .await;
    let starting = sim.traffic();

    // The round that is under way may have begun before the last servers joined it.
    for rounds in [1, ROUNDS] {
        sim.clear_requests();
        until(|| sim.requests().iter().filter(|it| is_first_page(it)).count() >= rounds).await;
    }
    let polls = sim.requests();
    let rounds = polls.iter().filter(|it| is_first_page(it)).count();
    println!("{starting:?}, and then {} requests in {rounds} rounds", polls.len());
    assert_eq!(sim.inventory().unwrap().count("servers"), servers);
    assert!(polls.iter().all(|poll| poll.path.ends_with("/servers/detail")));
    assert!(polls.len() <= (rounds + 1) * servers.div_ceil(page_size));
    let limit = world.caller.session.client().options().max_concurrent_requests;
    assert!(starting.peak_concurrency["compute"] <= limit as u64);
    world.close().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn servers_that_build_together_are_polled_together() {
    assert_polls_are_shared(40, 10).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "takes minutes"]
async fn five_thousand_servers_are_polled_in_five_requests() {
    assert_polls_are_shared(5_000, 1_000).await;
}
