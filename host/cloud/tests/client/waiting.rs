//! Polling: what is asked of the service, and what a wait may be told.

use std::sync::Arc;
use std::time::Duration;

use cresset_cloud::Session;
use cresset_contract::{Condition, Fault, Object, ObjectKind, Probe, Target};
use futures::future::join_all;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::mock::{Cloud, Reply, Seen, not_found, reply, servers};

fn target(id: usize) -> Target {
    Target { kind: "server".into(), id: id.to_string() }
}

fn built(id: usize) -> Condition {
    let values = vec![json!("BUILD")];
    Condition::NotIn(Probe { target: target(id), field: "/status".into(), values })
}

fn with(servers: ObjectKind) -> cresset_contract::Capabilities {
    let objects = [("server".into(), servers)].into();
    cresset_contract::Capabilities { objects, ..Default::default() }
}

async fn wait(session: &Session, condition: Condition) -> Result<Object, Fault> {
    session.wait(&with(servers()), &condition).await
}

fn is_list(seen: &Seen) -> bool {
    seen.path.ends_with("/detail")
}

/// Answers as Nova would with servers `0..count`, all in one status.
fn nova(seen: &Seen, count: usize, status: &str) -> Reply {
    let server = |id: usize| json!({ "id": id.to_string(), "status": status });
    let number = |name: &str| seen.query.get(name).and_then(|text| text.parse::<usize>().ok());
    if is_list(seen) {
        let (start, limit) = (number("start").unwrap_or(0), number("limit").unwrap_or(count));
        let end = count.min(start + limit);
        let next = (end < count).then(|| format!("?limit={limit}&start={end}"));
        let page: Vec<Value> = (start..end).map(server).collect();
        return reply(200, json!({ "servers": page, "next": next }));
    }
    match seen.path.rsplit('/').next().and_then(|id| id.parse().ok()).filter(|id| *id < count) {
        Some(id) => reply(200, json!({ "server": server(id) })),
        None => not_found(),
    }
}

/// A Nova whose servers are built once it has had so many requests.
async fn building(count: usize, mut requests: usize) -> Cloud {
    Cloud::start(move |seen| {
        requests = requests.saturating_sub(1);
        nova(seen, count, if requests > 0 { "BUILD" } else { "ACTIVE" })
    })
    .await
}

#[tokio::test]
async fn polls_do_not_grow_with_the_number_of_servers() {
    let cloud = building(5000, 15).await;
    let session = cloud.session().await;
    let ends = join_all((0..5000).map(|id| wait(&session, built(id)))).await;
    for (id, end) in ends.into_iter().enumerate() {
        assert_eq!(end.unwrap()[&id.to_string()]["status"], "ACTIVE");
    }
    assert!(cloud.seen().len() < 50, "{} requests", cloud.seen().len());
}

#[tokio::test]
async fn a_few_waits_in_a_huge_project_do_not_list_it_all() {
    let cloud = building(100_000, 13).await;
    let session = cloud.session().await;
    let all = Condition::All([70_000, 80_000, 90_000].map(built).into());
    assert_eq!(wait(&session, all).await.unwrap().len(), 3);
    let lists: Vec<_> = cloud.seen().into_iter().filter(is_list).collect();
    assert_eq!((lists.len(), &lists[0].query["limit"][..]), (1, "75"));
}

#[tokio::test]
async fn an_object_that_a_list_omits_is_gone_only_if_a_get_says_so() {
    let cloud = Cloud::start(|seen| nova(seen, if is_list(seen) { 0 } else { 1 }, "ACTIVE")).await;
    let either = Condition::Any([0, 1].map(|id| Condition::Gone(target(id))).into());
    let end = wait(&cloud.session().await, either).await.unwrap();
    assert_eq!(json!(end), json!({ "0": { "id": "0", "status": "ACTIVE" }, "1": null }));
}

#[tokio::test]
async fn a_list_that_lacks_the_field_or_fails_gives_way_to_gets() {
    let lists: [fn() -> Reply; 2] = [
        || reply(200, json!({ "servers": [{ "id": "0" }, { "id": "1" }] })),
        || reply(400, json!({})),
    ];
    for list in lists {
        let cloud =
            Cloud::start(move |seen| if is_list(seen) { list() } else { nova(seen, 2, "ACTIVE") });
        let cloud = cloud.await;
        let end = wait(&cloud.session().await, Condition::All(vec![built(0), built(1)])).await;
        assert_eq!(end.unwrap()["1"]["status"], "ACTIVE");
    }
}

#[tokio::test]
async fn a_wait_is_not_told_what_was_read_before_it_began() {
    let status = Arc::new(Mutex::new("OLD"));
    let current = status.clone();
    let cloud = Cloud::start(move |seen| {
        Reply::After(Duration::from_millis(100), nova(seen, 2, &current.lock()).into())
    })
    .await;
    let session = cloud.session().await;
    let early = wait(&session, Condition::All(vec![built(0), built(1)]));
    let late = async {
        while cloud.seen().is_empty() {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        *status.lock() = "NEW";
        wait(&session, built(0)).await
    };
    let (early, late) = tokio::join!(early, late);
    assert_eq!(early.unwrap()["0"]["status"], "OLD");
    assert_eq!(late.unwrap()["0"]["status"], "NEW");
}

#[tokio::test]
async fn outages_are_ridden_out_and_refusals_are_not() {
    let mut troubles: Vec<_> = (0..10).map(|_| reply(503, json!({}))).collect();
    troubles.push(Reply::Raw(String::new()));
    let cloud = Cloud::start(move |seen| match troubles.pop() {
        Some(trouble) => trouble,
        None if seen.path.ends_with("/7") => reply(403, json!({})),
        None => nova(seen, 1, "ACTIVE"),
    })
    .await;
    let session = cloud.session().await;
    assert_eq!(wait(&session, built(0)).await.unwrap()["0"]["status"], "ACTIVE");
    assert_eq!(wait(&session, built(7)).await.unwrap_err().code, Fault::FAILED);
}

#[tokio::test]
async fn a_dropped_wait_stops_being_polled() {
    let cloud = building(1, usize::MAX).await;
    let session = cloud.session().await;
    assert!(
        tokio::time::timeout(Duration::from_millis(50), wait(&session, built(0))).await.is_err()
    );
    let before = cloud.seen().len();
    tokio::time::sleep(Duration::from_millis(200)).await;
    assert!(cloud.seen().len() <= before + 1, "only a poll that had left may still land");
}

#[tokio::test]
async fn a_list_path_outside_the_collection_is_never_polled() {
    let cloud = building(2, 0).await;
    let kind = ObjectKind { list_path: Some("/secrets/detail".into()), ..servers() };
    let both = Condition::All(vec![built(0), built(1)]);
    cloud.session().await.wait(&with(kind), &both).await.unwrap();
    assert!(!cloud.seen().iter().any(is_list));
}

#[tokio::test]
async fn a_condition_with_nothing_to_watch_ends_at_once() {
    let cloud = building(0, 0).await;
    let session = cloud.session().await;
    assert_eq!(wait(&session, Condition::All(Vec::new())).await, Ok(Object::new()));
    assert_eq!(wait(&session, Condition::Any(Vec::new())).await.unwrap_err().code, Fault::INVALID);
}
