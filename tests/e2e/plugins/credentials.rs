//! Named endpoints: whose credential a request carries, how it is signed, and who never sees it.

use base64::prelude::*;
use cresset_sim::{ALT, DEMO, READER, SERVICE};
use serde_json::{Value, json};

use crate::harness::{Service, Site};
use crate::sandbox::puppet::{asking, install, plugin, template};

/// A site whose `t.yaml` reads `/ping` at the endpoint `acme`, and outputs the whole answer.
fn site_with(service: &Service, settings: &str) -> Site {
    let site = Site::new();
    site.configure(&format!("[cloud.endpoints.acme]\nurl = '{}'\n{settings}", service.url));
    install(&site, &plugin("acme", "1.0.0", vec![asking("Acme::Ping", &["acme GET /ping"])])).ok();
    let steps = json!([["let", "it", ["cloud.send", "acme", "GET", "/ping"]], ["return", {"out": "${it}"}]]);
    site.write("t.yaml", template("Acme::Ping", &json!({"create": steps})));
    site
}

fn echo() -> Service {
    Service::start(|seen| (200, json!({"you sent": seen.header("authorization")})))
}

fn authorizations(service: &Service) -> Vec<String> {
    service.take_seen().iter().map(|seen| seen.header("authorization").to_owned()).collect()
}

#[test]
fn each_project_signs_with_its_own_and_nobody_reads_it_back() {
    let service = echo();
    let site = site_with(&service, "auth = 'header'");
    site.write("demo.txt", "\u{feff}Bearer first-secret\r\n");
    site.write("alt.txt", "Bearer second-secret");
    let server = site.serve();

    server.run(&DEMO, "stack create s -t t.yaml").fails("cresset credential set acme");
    assert_eq!(server.run(&DEMO, "stack list -f json").json(), json!([]));
    server.run(&READER, "credential set acme --secret-file demo.txt").fails("member role");
    server.run(&DEMO, "credential set other --secret-file demo.txt").fails("no endpoint named");
    let mut shown = String::new();
    for (account, file) in [(&DEMO, "demo.txt"), (&ALT, "alt.txt")] {
        let set = format!("credential set acme --secret-file {file} -f json");
        for command in
            [&set, "stack create s -t t.yaml", "stack show s -f json", "credential list -f json"]
        {
            shown += &server.run(account, command).ok().stdout;
        }
    }
    assert_eq!(authorizations(&service), ["Bearer first-secret", "Bearer second-secret"]);
    assert!(shown.contains("you sent") && !shown.contains("-secret"), "{shown}");

    server.run(&DEMO, "credential delete acme").ok();
    server.run(&DEMO, "stack create t -t t.yaml").fails("no credential");
    server.run(&ALT, "stack create t -t t.yaml").ok();
    assert!(!server.stop().ok().stderr.contains("-secret"));
    site.run("state verify").ok();
    let search =
        std::process::Command::new("grep").args(["-rq", "second-secret"]).arg(site.home()).status();
    assert_eq!(search.unwrap().code(), Some(1), "the secret is on disk as it is");
}

#[test]
fn a_server_takes_one_secret_for_all_only_if_that_is_declared() {
    let service = echo();
    let site = site_with(&service, "secret = 'Bearer for-all'");
    site.run("stack create local -t t.yaml").ok();
    site.run_with(&site.credentials(&SERVICE), "serve --listen 127.0.0.1:0").fails("shared = true");

    let site = site_with(&service, "secret = 'Bearer for-all'\nshared = true");
    let server = site.serve();
    let told = server.run(&DEMO, "plugin inspect acme").ok().stderr;
    server.run(&ALT, "stack create s -t t.yaml").ok();
    assert_eq!(authorizations(&service), ["Bearer for-all"; 2]);
    for text in [told, server.stop().ok().stderr] {
        assert!(text.contains("the endpoint acme is shared"), "{text}");
    }
}

#[test]
fn basic_and_sigv4_are_made_by_the_host() {
    let service = echo();
    let basic = format!("Basic {}", BASE64_STANDARD.encode("ann:open sesame"));
    let sigv4 = "auth = 'sigv4'\nregion = 'eu-west-1'\nsigning_name = 'acme'";
    for (settings, start) in
        [("auth = 'basic'", &*basic), (sigv4, "AWS4-HMAC-SHA256 Credential=ann/")]
    {
        let site = site_with(&service, settings);
        site.write("secret.txt", "open sesame\n");
        site.run("credential set acme --secret-file secret.txt").fails("needs a user");
        site.run("credential set acme --secret-file secret.txt --user ann").ok();
        site.run("stack create s -t t.yaml").ok();
        let sent = authorizations(&service).remove(0);
        assert!(sent.starts_with(start), "{sent}");
        let echoed = site.stack("s").output("out").to_string();
        assert!(!echoed.contains(&sent[sent.len() - 16..]), "{echoed}");
    }
}

#[test]
fn an_oauth2_token_is_kept_until_it_is_refused() {
    let (mut issued, mut uses) = (0, 0);
    let service = Service::start(move |seen| {
        if seen.line == "POST /token" {
            assert_eq!(seen.body, "grant_type=client_credentials&scope=dns");
            (issued, uses) = (issued + 1, 0);
            return (200, json!({"access_token": format!("token-{issued}"), "expires_in": 3600}));
        }
        uses += 1;
        (if uses <= 2 { 200 } else { 401 }, Value::Null)
    });
    let site = site_with(
        &service,
        &format!("auth = 'oauth2'\ntoken_url = '{}/token'\nscope = 'dns'", service.url),
    );
    site.write("secret.txt", "client-secret");
    let server = site.serve();
    server.run(&DEMO, "credential set acme --user client --secret-file secret.txt").ok();
    for name in ["a", "b", "c"] {
        server.run(&DEMO, &format!("stack create {name} -t t.yaml")).ok();
    }
    let (login, first) =
        (format!("Basic {}", BASE64_STANDARD.encode("client:client-secret")), "Bearer token-1");
    assert_eq!(authorizations(&service), [&login, first, first, first, &login, "Bearer token-2"]);
}

#[test]
fn an_endpoint_takes_a_catalog_types_name_only_on_purpose() {
    let (site, service) = (Site::new(), echo());
    let endpoint = format!("[cloud.endpoints.dns]\nurl = '{}'", service.url);
    site.configure(&endpoint);
    site.run("stack list").fails("replaces_catalog = true");
    site.configure(&format!("{endpoint}\nreplaces_catalog = true"));
    install(&site, &plugin("acme", "1.0.0", vec![asking("Acme::Ping", &["dns GET /ping"])])).ok();
    site.stack("s")
        .create(&template(
            "Acme::Ping",
            &json!({"create": [["cloud.send", "dns", "GET", "/ping"]]}),
        ))
        .ok();
    assert_eq!(service.take_seen()[0].header("x-auth-token"), "");
}

#[test]
fn a_missing_endpoint_is_found_before_anything_is_made() {
    let site = site_with(&echo(), "");
    site.configure("");
    for flags in ["--dry-run", ""] {
        site.run(format!("stack create s -t t.yaml {flags}")).fails("acme");
    }
    assert_eq!(site.run("stack list -f json").json(), json!([]));
}

#[test]
fn at_one_path_only_the_granted_actions_are_sent_and_a_query_only_reads() {
    let service = echo();
    let site = site_with(&service, "");
    let grant = json!({
        "service": "acme", "methods": ["POST"], "path": "/",
        "action_in": {"parameter": "Action"}, "actions": ["Start"], "reads": ["Describe"],
    });
    let of =
        json!({"name": "Acme::Rpc", "exports": ["validate"], "capabilities": {"cloud": [grant]}});
    install(&site, &plugin("rpc", "1.0.0", vec![of])).ok();
    let post = |extra: Value| json!([["cloud.send", "acme", "POST", "/", extra]]);
    let action = |name: &str| post(json!({"query": {"Action": name}}));
    let both = post(json!({"query": {"Action": "Describe"}, "body": "Action=Destroy"}));
    for (number, (script, is_sent)) in [
        (json!({"create": action("Start")}), true),
        (json!({"validate": action("Describe")}), true),
        (json!({"create": action("Destroy")}), false),
        (json!({"create": both}), false),
        (json!({"validate": action("Start")}), false),
    ]
    .into_iter()
    .enumerate()
    {
        let outcome = site.stack(&format!("s{number}")).create(&template("Acme::Rpc", &script));
        assert_eq!(
            (outcome.status == Some(0), !service.take_seen().is_empty()),
            (is_sent, is_sent),
            "{script}: {}",
            outcome.stderr
        );
    }
}
