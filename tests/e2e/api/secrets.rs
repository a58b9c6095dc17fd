//! What a template must not be able to reveal: the server's files, and users' hidden values.

use std::io::ErrorKind;
use std::net::TcpListener;
use std::path::Path;

use cresset_sim::DEMO;
use serde_json::json;

use super::{PAIR, Remote, body};
use crate::harness::Site;

#[test]
fn references_resolve_among_the_requests_files_alone() {
    let site = Site::new();
    let server = site.serve();
    let client = server.client(&DEMO);
    let file = site.write("local.yaml", PAIR).display().to_string();
    let web = TcpListener::bind("127.0.0.1:0").unwrap();
    web.set_nonblocking(true).unwrap();

    let url = format!("http://{}/remote.yaml", web.local_addr().unwrap());
    for target in ["local.yaml", &file, &format!("file://{file}"), &url] {
        let template =
            |resource| json!({"heat_template_version": "wallaby", "resources": {"it": resource}});
        let included =
            json!({"type": "OS::Heat::Value", "properties": {"value": {"get_file": target}}});
        let registry = json!({"resource_registry": {"My::Type": target}});
        for mut request in [
            json!({"template_url": target}),
            json!({"template": template(json!({"type": target}))}),
            json!({"template": template(included)}),
            json!({"template": template(json!({"type": "My::Type"})), "environment": registry}),
            json!({"template": PAIR, "environment_files": [target]}),
        ] {
            request["stack_name"] = json!("probe");
            for route in ["/stacks", "/stacks/preview", "/validate"] {
                let reply = client.post(route, &request);
                assert_eq!(reply.status, 400, "{route} {request}: {}", reply.text);
            }
        }
    }
    assert_eq!(web.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

const SECRET: &str = "correct-horse-battery";

const HIDDEN: &str = "
heat_template_version: wallaby
parameters:
  password: {type: string, hidden: true, constraints: [length: {max: 40}]}
resources:
  built:
    type: OS::Heat::Value
    properties: {value: {list_join: [':', [user, {get_param: password}]]}}
  inner:
    type: pair.yaml
    properties: {word: {get_attr: [built, value]}}
";

fn holds(folder: &Path, text: &str) -> bool {
    std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).any(|path| {
        let in_file = || {
            std::fs::read(&path)
                .unwrap()
                .windows(text.len())
                .any(|window| window == text.as_bytes())
        };
        (path.is_dir() && holds(&path, text)) || (path.is_file() && in_file())
    })
}

#[test]
fn a_hidden_parameter_shows_in_no_view_error_log_or_stored_byte() {
    let site = Site::new();
    site.configure("[log]\nfilter = 'info,cresset=trace,audit=trace'");
    let server = site.serve();
    let client = server.client(&DEMO);
    let mut request = body("web", HIDDEN);
    // As `openstack stack create -e` sends it.
    let environment = format!("parameters: {{password: {SECRET}}}");
    request["files"] = json!({"pair.yaml": PAIR, "env.yaml": environment});
    request["environment_files"] = json!(["env.yaml"]);
    let mut seen = vec![
        client.post("/stacks/preview", &request).ok(),
        client.post("/validate?show_nested=true", &request).ok(),
    ];
    let stack = Remote::create(&client, &request);

    let child = stack.resource_at("inner", "CREATE_COMPLETE")["links"][2]["href"]
        .as_str()
        .unwrap()
        .to_owned();
    for base in [&stack.http.base, &child] {
        for view in [
            "?resolve_outputs=false",
            "/environment",
            "/files",
            "/template",
            "/resources",
            "/watch",
            "/events",
        ] {
            seen.push(client.get(&format!("{base}{view}")).ok());
        }
        let events = client.get(&format!("{base}/events")).ok();
        let links =
            events["events"].as_array().unwrap().iter().map(|event| &event["links"][0]["href"]);
        seen.extend(links.map(|link| client.get(link.as_str().unwrap()).ok()));
    }
    let changed = json!({"parameters": {"password": format!("{SECRET}-2")}});
    seen.extend(
        ["/preview?show_nested=true", "/plan"].map(|path| stack.patch(path, &changed).ok()),
    );

    let too_long = stack.patch("", &json!({"parameters": {"password": SECRET.repeat(3)}}));
    assert_eq!(too_long.status, 400);
    let failing =
        HIDDEN.replace("properties: {value: {list", "properties: {type: number, value: {list");
    seen.extend([too_long.json, stack.patch("", &json!({"template": failing})).json]);
    crate::harness::wait_until("the stack to rest", || {
        stack.http.get("/watch").ok()["finished"] == true
    });
    seen.push(stack.http.get("/events?nested_depth=2").ok());

    for view in seen {
        assert!(!view.to_string().contains(SECRET), "{view}");
    }
    let log = server.stop().ok().stderr;
    assert!(log.contains("/environment") && !log.contains(SECRET), "{log}");
    assert!(!log.contains(client.token.as_deref().unwrap()));
    assert!(holds(&site.home(), &stack.id) && !holds(&site.home(), SECRET));
}
