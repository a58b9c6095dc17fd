use cresset_contract::Method::{self, Delete, Get, Post};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;

/// Owns the server `mine`, and refers to `given`.
struct Resource;

impl Bindings for Resource {
    fn owns(&self, kind: &str, id: &str) -> bool {
        (kind, id) == ("server", "mine")
    }
    fn refers_to(&self, id: &str) -> bool {
        id == "given"
    }
    fn is_related(&self, kind: &str, id: &str) -> bool {
        (kind, id) == ("port", "kin")
    }
    fn is_marked(&self, segment: &str) -> bool {
        segment.ends_with("-mark")
    }
    fn project_id(&self) -> &str {
        "ours"
    }
}

fn narrowed(policy: &str) -> Rights {
    let route = |methods: &[&str], path: &str| json!({"service": "compute", "methods": methods, "path": path});
    let mut action = route(&["POST"], "/servers/{own:server|ref}/action");
    action["actions"] = json!(["reboot", "pause"]);
    let mut create = route(&["GET", "POST"], "/servers");
    create["headers"] = json!(["X-*", "Content-Type"]);
    let mut census = route(&["GET", "POST"], "/census");
    census["allow"] = json!(["all_tenants", "in_queries"]);
    let cloud = [
        action,
        create,
        census,
        route(&["GET"], "/flavors/*"),
        route(&["POST"], "/loose/*"),
        route(&["POST"], "/"),
        route(&["DELETE"], "/boxes/{ref}/**"),
        route(&["DELETE"], "/servers/{own:server}"),
        route(&["DELETE"], "/ports/{related:port|marked}"),
        json!({"service": "identity", "methods": ["POST"], "path": "/credentials"}),
    ];
    let asked = json!({"cloud": cloud, "imports": ["stacks"], "child_types": ["A::B"]});
    Rights::new(&serde_json::from_value(asked).unwrap(), &toml::from_str(policy).unwrap())
}

fn request(method: Method, path: &str) -> Request {
    Request::new("compute", method, path)
}

fn post(path: &str, body: &str) -> Request {
    Request { body: body.into(), ..request(Post, path) }
}

fn query(path: &str, key: &str, value: &str) -> Request {
    Request { query: vec![(key.into(), value.into())], ..request(Get, path) }
}

fn header(name: &str, value: &str) -> Request {
    Request { headers: vec![(name.into(), value.into())], ..request(Post, "/servers") }
}

fn assert_denied(rights: &Rights, request: &Request, reason: &str) {
    let fault = rights.check(request, &Resource).expect_err(reason);
    assert!(fault.is(Fault::DENIED) && fault.message.contains(reason), "{fault}");
}

#[test]
fn what_is_granted_passes() {
    for request in [
        request(Delete, "/servers/mine"),
        request(Delete, "/servers/%6Dine"),
        request(Delete, "/ports/kin"),
        request(Post, "/"),
        request(Delete, "/boxes/given/action"),
        request(Delete, "/boxes/given/a/b/"),
        request(Delete, "/ports/a-mark"),
        request(Get, "/flavors/m1.small%20100%25"),
        post("/servers/given/action", r#"{"reboot": {}}"#),
        post("/servers", r#"{"server": {"project_id": "ours", "metadata": {"tenant_id": 1}}}"#),
        query("/servers", "tenant_id", "ours"),
        query("/census", "all_tenants", "1"),
        header("x-container-meta-a", "b"),
        Request { body: vec![0xff], ..header("Content-Type", "application/octet-stream") },
    ] {
        assert_eq!(narrowed("").check(&request, &Resource), Ok(()));
    }
}

#[test]
fn each_denial_names_what_is_missing() {
    let action = |body| post("/servers/mine/action", body);
    let cases = [
        (Request::new("network", Get, "/servers"), "no grant for that service"),
        (request(Get, "/servers/mine"), "no grant for that method and path"),
        (request(Get, "/flavors/"), "no grant for that method and path"),
        (request(Delete, "/boxes/given/"), "no grant for that method and path"),
        (request(Delete, "/boxes/given/a/../../theirs/a"), "normal form"),
        (request(Delete, "/boxes/theirs/a"), "\"theirs\" is not this resource's"),
        (request(Delete, "/servers/given"), "\"given\" is not this resource's"),
        (request(Delete, "/ports/mine"), "\"mine\" is not this resource's"),
        (action(r#"{"reboot": 1, "rebuild": 1}"#), "the action \"rebuild\""),
        (action(""), "names no action"),
        (post("/loose/action.json", r#"{"rebuild": 1}"#), "the action \"rebuild\""),
        (header("Accept", "a"), "does not name the header"),
        (header("X-Auth-Token", "a"), "the host's to set"),
        (header("X_Auth_Token", "a"), "the host's to set"),
        (header("X-Note", "a\r\nHost: b"), "malformed"),
        (query("/servers", "all_tenants", "1"), "all_tenants"),
        (query("/servers", "project_id", "theirs"), "other_projects"),
        (query("/servers", "_method", "DELETE"), "change the method"),
        (post("/servers", r#"{"ports": [{"tenant_id": "theirs"}]}"#), "other_projects"),
        (post("/servers", r#"{"port": {"tenant_id": "theirs", "x": NaN}}"#), "not JSON"),
        (Request::new("identity", Post, "/credentials"), "does not allow identity"),
    ];
    for (request, reason) in cases {
        assert_denied(&narrowed(""), &request, reason);
    }
}

#[test]
fn paths_that_servers_read_differently_are_refused() {
    let tricks = "..  .  %2e%2E  .%2e  ..%3Bx  a%2Fb  a%5Cb  a\\b  %252e  a?b  a#b  a;b  %00  %ff  %g  é  /a";
    for trick in tricks.split("  ") {
        assert_denied(&narrowed(""), &request(Get, &format!("/flavors/{trick}")), "normal form");
    }
    assert_denied(&narrowed(""), &request(Get, "http://elsewhere/flavors/a"), "normal form");
}

#[test]
fn an_objects_name_is_any_text_that_stays_in_its_container() {
    let read = |service: &str, path: &str| path::of_request(&Request::new(service, Delete, path));
    let names = [
        ("/var/log/a", "/var/log/a"),
        ("a//b/", "a//b/"),
        ("report%2520final.pdf", "report%20final.pdf"),
        ("dir%5Cfile%0A", "dir\\file\n"),
        (".%2Fa%2F..%2Fb", "./a/../b"),
    ];
    for (sent, name) in names {
        let path = format!("/box/{sent}");
        assert_eq!(read("object-store", &path).unwrap().join("/"), format!("box/{name}"));
        assert!(read("compute", &path).is_err(), "{sent}");
    }
    let outside =
        "..  a/../b  ..%2Fb  a%2F..  a%2F%2F..%2F..%2Fb  ..%5Cb  %252e%252e%2Fb  ..%3Bx/b  a?b";
    for sent in outside.split("  ") {
        assert!(read("object-store", &format!("/box/{sent}")).is_err(), "{sent}");
    }
    assert!(read("object-store", "//a").is_err() && read("object-store", "/a%2Fb/c").is_err());
}

#[test]
fn a_policy_narrows_and_never_widens() {
    let reads = narrowed(r#"allow = ["compute GET /**", "network * /**"]"#);
    assert!(reads.check(&request(Get, "/flavors/a"), &Resource).is_ok());
    assert_denied(&reads, &request(Delete, "/servers/mine"), "policy does not allow");
    assert_denied(&reads, &Request::new("network", Get, "/ports"), "no grant");

    let denies = narrowed(r#"deny = ["* * /servers/*/action pause", "* * /loose/end"]"#);
    assert!(denies.check(&post("/servers/mine/action", r#"{"reboot":1}"#), &Resource).is_ok());
    assert_denied(&denies, &post("/servers/mine/action", r#"{"pause":1}"#), "policy denies");
    assert_denied(&denies, &post("/loose/END.json", ""), "policy denies");

    let bare = narrowed("allow = []\nimports = ['peers']\nchild_types = []");
    assert!(!bare.allows(Import::Stacks) && !bare.allows(Import::Peers));
    assert!(!bare.uses_service("compute") && !bare.allows_child_type("A::B"));
    assert!(reads.allows(Import::Stacks) && reads.allows_child_type("A::B"));
    assert_denied(&narrowed("powers = []"), &query("/census", "all_tenants", "1"), "policy");
}

#[test]
fn an_open_ended_route_is_withheld_only_if_none_of_it_gets_through() {
    let admits = |policy: &str| {
        let rights = narrowed(policy);
        let route = rights.routes.iter().find(|route| route.pattern.is_open_ended()).unwrap();
        rights.operator.admits(route, Delete)
    };
    assert!(admits("allow = ['* * /boxes/*/a/b']") && admits("deny = ['* * /boxes/*/*']"));
    assert!(!admits("allow = ['* * /boxes/*']") && !admits("deny = ['* * /boxes/**']"));
}

#[test]
fn a_query_may_post_only_where_the_route_and_the_policy_say() {
    assert!(narrowed("").is_open_to_queries(&post("/census", "")));
    assert!(!narrowed("").is_open_to_queries(&post("/servers", "")));
    assert!(!narrowed("powers = []").is_open_to_queries(&post("/census", "")));
}

#[test]
fn a_request_needs_only_the_narrowest_rights_that_cover_it() {
    let route = |path| json!({"service": "compute", "methods": ["DELETE"], "path": path});
    let mut wide = route("/servers/*");
    (wide["headers"], wide["allow"]) = (json!(["X-Note"]), json!(["all_tenants"]));
    let asked = json!({"cloud": [wide, route("/servers/{own:server}")]});
    let asked = serde_json::from_value(asked).unwrap();
    let needs = |request| Rights::new(&asked, &Grants::default()).needed_by(&request, &Resource);

    assert_eq!(needs(request(Delete, "/servers/mine")), ["compute DELETE /servers/{own:server}"]);
    assert_eq!(needs(request(Delete, "/servers/theirs")), ["compute DELETE /servers/*"]);
    let most = Request {
        method: Delete,
        headers: header("x-note", "a").headers,
        ..query("/servers/mine", "all_tenants", "1")
    };
    assert_eq!(needs(most), names::route_rights(&asked)[..3]);
}

fn hostile_path() -> impl Strategy<Value = String> {
    let pieces = "/ / / flavors servers mine theirs . .. %2e %2F %25 % \\ ? # ; @ : \t é";
    let piece = prop::sample::select(pieces.split(' ').collect::<Vec<_>>());
    let root = prop::sample::select(vec!["", "/", "/flavors/", "/servers/"]);
    (root, prop::collection::vec(piece, 0..4))
        .prop_map(|(root, rest)| root.to_owned() + &rest.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2_000,
        rng_seed: RngSeed::Fixed(1),
        ..Default::default()
    })]

    #[test]
    fn a_url_parser_leaves_a_normal_path_as_it_is(path in hostile_path()) {
        if path::segments(&path).is_ok() {
            let url = url::Url::parse(&format!("http://cloud/v2{path}")).unwrap();
            prop_assert_eq!(url.path(), format!("/v2{path}"));
            prop_assert_eq!((url.query(), url.fragment()), (None, None));
        }
    }

    #[test]
    fn only_the_owned_server_can_be_deleted(path in hostile_path()) {
        let allowed = narrowed("").check(&request(Delete, &path), &Resource).is_ok();
        prop_assert_eq!(allowed, path == "/servers/mine");
    }

    #[test]
    fn an_encoded_name_comes_back_as_one_segment(name in "[a-z][ -$&-.0-\\[a-~é]{0,12}") {
        let path = format!("/{}", utf8_percent_encode(&name, NON_ALPHANUMERIC));
        prop_assert_eq!(path::segments(&path), Ok(vec![name]));
    }
}
