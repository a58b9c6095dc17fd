//! Templates that a request only names: by URL, in a container, or in the operator's environment.

use cresset_sim::{ALT, DEMO};
use reqwest::Method;
use serde_json::{Value, json};

use super::{PAIR, Remote, hot, refused};
use crate::harness::{Reply, Service, Site};

const STORE: &str = "object-store";

/// Puts a text in the container `files`, and gives its URL.
fn publish(site: &Site, name: &str, text: impl Into<Vec<u8>>) -> String {
    let (cloud, path) = (site.cloud(), format!("/files/{name}"));
    cloud.put(STORE, "/files", &Value::Null);
    Reply::of(cloud.request(Method::PUT, STORE, &path).body(text.into())).ok();
    cloud.url(STORE, &path)
}

/// A template whose output `said` is that of its one resource.
fn wrapping(resource: Value, attribute: &str) -> Value {
    let mut template = hot(json!({"it": resource}));
    template["outputs"] = json!({"said": {"value": {"get_attr": ["it", attribute]}}});
    template
}

#[test]
fn the_object_store_is_read_as_the_caller_at_any_depth_and_again_by_an_update() {
    let (site, by_url) = (Site::new(), |url| json!({"stack_name": "s", "template_url": url}));
    let server = site.serve();
    let pair = publish(&site, "pair.yaml", PAIR);
    let middle = publish(&site, "middle", wrapping(json!({"type": pair}), "said").to_string());
    let nested =
        json!({"type": "AWS::CloudFormation::Stack", "properties": {"TemplateURL": middle}});
    let top = publish(&site, "top", wrapping(nested, "Outputs.said").to_string());

    let refusal =
        refused(server.client(&ALT).post("/stacks", &by_url(&top)), 400, "HTTPBadRequest");
    assert!(refusal.contains("403"), "{refusal}");
    let stack = Remote::create(&server.client(&DEMO), &by_url(&top));
    assert_eq!(stack.output("said"), "one");

    publish(&site, "pair.yaml", PAIR.replace("default: one", "default: two"));
    stack.patch("", &json!({})).ok();
    assert_eq!(stack.reaches("UPDATE_COMPLETE")["outputs"][0]["output_value"], "one");
    stack.http.put("", &by_url(&top)).ok();
    assert_eq!(stack.reaches("UPDATE_COMPLETE")["outputs"][0]["output_value"], "two");
}

#[test]
fn a_container_gives_the_files_that_the_request_lacks() {
    let site = Site::new();
    let server = site.serve();
    let wide = Vec::from_iter(format!("\u{feff}{PAIR}").encode_utf16().flat_map(u16::to_le_bytes));
    publish(&site, "lib/a%20b%3F.yaml", wide);
    publish(&site, "word", "from the container");
    publish(&site, "env", "resource_registry: {My::Pair: 'lib/a b?.yaml'}");
    let template =
        wrapping(json!({"type": "My::Pair", "properties": {"word": {"get_file": "word"}}}), "said");
    let mut request = json!({"stack_name": "s", "template": template, "files_container": "files", "environment_files": ["env"]});
    let client = server.client(&DEMO);
    assert_eq!(Remote::create(&client, &request).output("said"), "from the container");
    (request["stack_name"], request["files"]) = ("t".into(), json!({"word": "given"}));
    assert_eq!(Remote::create(&client, &request).output("said"), "given");
    for (name, cause) in [("nothing", "404"), ("..", "No URL can name")] {
        request["files_container"] = name.into();
        assert!(refused(client.post("/validate", &request), 400, "HTTPBadRequest").contains(cause));
    }
}

#[test]
fn an_allowed_place_gets_no_token_and_leads_nowhere_else() {
    let (site, private) = (Site::new(), Service::start(|_| (200, hot(json!({})))));
    let elsewhere = private.url.clone();
    let web = Service::start(move |seen| match &*seen.line {
        "GET /open/moved" => (302, json!("plain")),
        "GET /open/away" => (302, json!(elsewhere)),
        "GET /open/up" => (302, json!("../closed")),
        "GET /open/loop" => (302, json!("loop")),
        "GET /open/large" => (200, json!("x".repeat(20_000))),
        _ => (200, hot(json!({}))),
    });
    site.configure(&format!(
        "stacks.template_urls = ['{}/open']\nengine.limits.max_template_bytes = 10000",
        web.url
    ));
    let server = site.serve();
    let client = server.client(&DEMO);
    let validate = |path: &str| {
        client.post("/validate", &json!({"template_url": format!("{}{path}", web.url)}))
    };
    validate("/open/moved").ok();
    for (path, cause) in [
        ("/closed", "stacks.template_urls"),
        ("/open/away", "may not fetch from"),
        ("/open/up", "may not fetch from"),
        ("/open/loop", "too often"),
        ("/open/large?key=hidden", "/open/large is larger than 10000 bytes"),
    ] {
        let reply = validate(path);
        assert!(reply.status == 400 && reply.text.contains(cause), "{path}: {}", reply.text);
    }
    assert!(private.take_seen().is_empty());
    assert!(
        web.take_seen()
            .iter()
            .all(|it| it.line.starts_with("GET /open/") && it.header("x-auth-token").is_empty())
    );
}

#[test]
fn the_operators_environment_maps_types_unless_a_user_does() {
    let site = Site::new();
    let folder = site.path("environment.d");
    std::fs::create_dir(&folder).unwrap();
    site.write("pair.yaml", PAIR);
    site.write("environment.d/1.yaml", "resource_registry: {Site::Pair: OS::Heat::None}");
    site.write(
        "environment.d/2.yaml",
        "\u{feff}resource_registry:\r\n  Site::Pair: ../pair.yaml\r\n",
    );
    site.write("environment.d/2.yaml.dpkg-old", "{");
    site.configure(&format!("stacks.environment_dir = '{}'", folder.display()));
    let server = site.serve();
    let mut request =
        json!({"stack_name": "s", "template": wrapping(json!({"type": "Site::Pair"}), "said")});
    let stack = Remote::create(&server.client(&DEMO), &request);
    assert_eq!(stack.output("said"), "one");
    request["environment"] = json!({"resource_registry": {"Site::Pair": "OS::Heat::None"}});
    stack.http.put("", &request).ok();
    assert_eq!(stack.reaches("UPDATE_COMPLETE")["outputs"][0]["output_value"], Value::Null);
    server.stop().ok();

    site.write("environment.d/3.yaml", "parameter_defaults: {word: two}");
    site.run("stack list")
        .fails("3.yaml: only a resource_registry's mappings of types can be global");
}
