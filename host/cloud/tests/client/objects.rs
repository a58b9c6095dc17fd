//! Reading, paging and finding.

use cresset_cloud::Options;
use cresset_contract::{Fault, ObjectKind};
use serde_json::{Value, json};

use crate::constraints::check;
use crate::mock::{Cloud, Reply, not_found, quick, reply, reply_with, servers};

#[tokio::test]
async fn get_unwraps_and_takes_only_a_404_as_gone() {
    let cloud = Cloud::start(|seen| match seen.path.rsplit('/').next().unwrap() {
        "a%2Fb%3F" => reply(200, json!({ "server": { "id": "a/b?" } })),
        "forbidden" => reply(403, json!({ "forbidden": { "message": "Not yours" } })),
        "garbled" => reply(200, json!("<html>")),
        _ => not_found(),
    })
    .await;
    let session = cloud.session().await;
    assert_eq!(session.get(&servers(), "a/b?").await, Ok(Some(json!({ "id": "a/b?" }))));
    assert_eq!(session.get(&servers(), "other").await, Ok(None));
    assert!(session.get(&servers(), "forbidden").await.unwrap_err().message.ends_with("Not yours"));
    assert!(session.get(&servers(), "garbled").await.is_err());
}

#[tokio::test]
async fn every_style_of_next_link_is_followed_without_leaving_the_endpoint() {
    let other = Cloud::start(|_| reply(200, json!({}))).await;
    let first_pages: [fn(&str, Value) -> Reply; 4] = [
        |next, all| {
            let links =
                json!([{ "rel": "previous", "href": "?x" }, { "rel": "next", "href": next }]);
            reply(200, json!({ "servers": all, "servers_links": links }))
        },
        |next, all| reply(200, json!({ "servers": all, "next": next })),
        |next, all| reply(200, json!({ "servers": all, "links": { "next": next } })),
        |next, all| {
            let link = format!("<?page=0>; rel=\"first\", <{next}>; rel=\"next\"");
            reply_with(200, &[("link", &link)], json!({ "servers": all }))
        },
    ];
    for first_page in first_pages {
        let next = format!("{}/other?marker=a", other.url);
        let cloud = Cloud::start(move |seen| match seen.query.get("marker") {
            None => first_page(&next, json!([{ "id": "a" }])),
            Some(_) => reply(200, json!({ "servers": [{ "server": { "id": "b" } }] })),
        })
        .await;
        let all = cloud.session().await.list(&servers(), &[]).await.unwrap();
        assert_eq!(all, [json!({ "id": "a" }), json!({ "id": "b" })]);
        assert_eq!(cloud.paths(), ["/nova/v2.1/servers/detail"; 2]);
    }
    assert!(other.seen().is_empty());
}

#[tokio::test]
async fn a_list_without_end_is_refused() {
    for (step, problem) in [(0, "has no last page"), (1, "holds more than 5 objects")] {
        let mut page = 0;
        let cloud = Cloud::start(move |_| {
            page += step;
            reply(200, json!({ "servers": [{ "id": "a" }], "next": format!("?page={page}") }))
        })
        .await;
        let session = cloud.session_with(Options { max_listed_objects: 5, ..quick() }).await;
        assert!(session.list(&servers(), &[]).await.unwrap_err().message.ends_with(problem));
    }
}

#[tokio::test]
async fn a_lone_object_that_follows_itself_is_listed_once() {
    let page = json!({ "servers": [{ "id": "a" }], "next": "?marker=a" });
    let cloud = Cloud::start(move |_| reply(200, page.clone())).await;
    assert_eq!(cloud.session().await.list(&servers(), &[]).await.unwrap(), [json!({ "id": "a" })]);
}

#[tokio::test]
async fn find_takes_an_id_or_an_exact_and_unique_name() {
    let all = [("1", "web"), ("2", "web-2"), ("3", "db"), ("4", "db"), ("5", "detail")]
        .map(|(id, name)| json!({ "id": id, "name": name }));
    let cloud = Cloud::start(move |seen| match seen.path.rsplit('/').next().unwrap() {
        "detail" => reply(200, json!({ "servers": all })),
        "3" => reply(200, json!({ "server": all[2] })),
        _ => not_found(),
    })
    .await;
    let session = cloud.session().await;
    for name_filter in [None, Some("name".to_owned())] {
        let kind = ObjectKind { name_filter, ..servers() };
        let find = async |text| session.find("server", &kind, text).await;
        assert_eq!(find("web").await.unwrap(), "1");
        assert_eq!(find("3").await.unwrap(), "3");
        assert_eq!(find("detail").await.unwrap(), "5");
        assert_eq!(find("db").await.unwrap_err().code, Fault::AMBIGUOUS);
        for absent in ["we", "", "..", "3/x"] {
            assert_eq!(find(absent).await.unwrap_err().code, Fault::NOT_FOUND);
        }
    }
}

#[tokio::test]
async fn a_list_starts_again_if_a_page_follows_a_deleted_object() {
    let page = |id: &str| reply(200, json!({ "servers": [{ "id": id }], "next": "?marker=m" }));
    let last = reply(200, json!({ "servers": [{ "id": "last" }] }));
    let mut replies = vec![last, page("kept"), reply(400, json!({})), page("deleted")];
    let cloud = Cloud::start(move |_| replies.pop().unwrap_or(reply(500, json!({})))).await;
    let listed = cloud.session().await.list(&servers(), &[]).await.unwrap();
    assert_eq!(listed, [json!({ "id": "kept" }), json!({ "id": "last" })]);
}

#[tokio::test]
async fn a_colon_in_an_images_name_is_no_operator() {
    let image = json!({ "id": "i1", "name": "ubuntu:24.04" });
    let cloud = Cloud::start(move |_| reply(200, json!({ "images": [image] }))).await;
    check(&cloud.session().await, "glance.image", &json!("ubuntu:24.04")).await.unwrap();
    assert_eq!(cloud.seen()[0].query["name"], "eq:ubuntu:24.04");
}
