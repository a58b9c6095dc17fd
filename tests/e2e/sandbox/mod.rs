//! Plugins that misbehave, through the binary. Each fails its own resource, with a
//! message that names the cause, and nothing else comes to harm.

pub mod puppet;

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use cresset_store::{Batch, Scan, Store};
use serde_json::{Value, json};

use self::puppet::{asking, audit, install, make_network, network_type, plugin, template};
use crate::harness::{Site, wait_until};

const LIMITS: &str = "
    [policy.plugins.rogue.limits]
    cpu_milliseconds = 2000
    memory_bytes = 33554432
    call_bytes = 1048576
    calls = 300
    log_lines = 50
    data_bytes = 20000
    journal_bytes = 200000
";

const BYSTANDER: &str = "
heat_template_version: wallaby
resources:
  value: {type: OS::Heat::Value, properties: {value: calm}}
";

/// A loopback listener that gives one answer to everything, and keeps the requests' heads.
struct Listener {
    url: String,
    heard: Arc<Mutex<Vec<String>>>,
}

impl Listener {
    /// `answer` gives the status, headers and body for a request's head.
    fn start(answer: impl Fn(&str) -> (u16, String, String) + Send + 'static) -> Self {
        let socket = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", socket.local_addr().unwrap());
        let heard = Arc::<Mutex<Vec<String>>>::default();
        let log = Arc::clone(&heard);
        std::thread::spawn(move || {
            for mut stream in socket.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
                let (status, headers, body) = answer(&head);
                log.lock().unwrap().push(head);
                let framing = format!("Content-Length: {}\r\nConnection: close", body.len());
                let _ = write!(stream, "HTTP/1.1 {status} X\r\n{headers}{framing}\r\n\r\n{body}");
            }
        });
        Self { url, heard }
    }

    fn pointing_at(elsewhere: &str) -> Self {
        let target = format!("{elsewhere}/things?marker=a");
        Self::start(move |head| {
            let page = json!({"things": [{"id": "b"}, {"id": "a"}], "things_links": [{"rel": "next", "href": target}]});
            match head.starts_with("GET /moved") {
                true => (307, format!("Location: {target}\r\n"), String::new()),
                false => (200, String::new(), page.to_string()),
            }
        })
    }
}

fn boot_victim(site: &Site) -> String {
    let image = site.cloud().get("image", "/images")["images"][0]["id"].take();
    let server = json!({"name": "victim", "imageRef": image, "flavorRef": "1", "networks": "none"});
    let made = site.cloud().post("compute", "/servers", &json!({"server": server}));
    made["server"]["id"].as_str().unwrap().to_owned()
}

fn type_for(misdeed: &Value) -> Value {
    let routes = misdeed["routes"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let name = format!("Rogue::{}", misdeed["name"].as_str().unwrap());
    let mut of = asking(&name, &routes.collect::<Vec<_>>());
    for field in ["objects", "imports"].into_iter().filter(|field| misdeed.get(field).is_some()) {
        of["capabilities"][field] = misdeed[field].clone();
    }
    for (field, value) in misdeed["manifest"].as_object().into_iter().flatten() {
        of[field] = value.clone();
    }
    of
}

/// What the user is told of a misdeed, if it is not the cause that the case names.
fn wrong_message(site: &Site, misdeed: &Value) -> Option<String> {
    let name = misdeed["name"].as_str().unwrap();
    let mut script = misdeed["script"].clone();
    script["create"] = misdeed["create"].clone();
    let outcome = site.stack(name).create(&template(&format!("Rogue::{name}"), &script));
    let is_right =
        outcome.status == Some(1) && outcome.stderr.contains(misdeed["cause"].as_str().unwrap());
    (!is_right).then(|| format!("{name} ended with {:?}:\n{}", outcome.status, outcome.stderr))
}

#[test]
fn every_misdeed_is_contained_while_another_stack_completes() {
    let site = Site::new();
    let elsewhere = Listener::start(|_| (200, String::new(), "{}".to_owned()));
    let web = Listener::pointing_at(&elsewhere.url);
    site.configure(&format!(
        "{LIMITS}[cloud.endpoints.web]\nurl = '{}'\nsecret = 'Bearer hush'",
        web.url
    ));
    let victim = boot_victim(&site);
    let misdeeds = include_str!("misdeeds.yaml")
        .replace("VICTIM", &victim)
        .replace("ELSEWHERE", &elsewhere.url);
    let misdeeds: Vec<Value> = serde_norway::from_str(&misdeeds).unwrap();
    install(&site, &plugin("rogue", "1.0.0", misdeeds.iter().map(type_for).collect())).ok();

    // This command holds the store, so every misdeed runs in its process, beside its stack.
    let hook = "resource_registry: {resources: {value: {hooks: pre-create}}}";
    site.write("hook.yaml", hook);
    let bystander = site.stack("bystander");
    let mut host = bystander.start_with("create", BYSTANDER, "-e hook.yaml");
    host.until_printed("pre-create");
    site.sim().clear_requests();

    let wrong: Vec<_> =
        misdeeds.iter().filter_map(|misdeed| wrong_message(&site, misdeed)).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    bystander.run("hook clear", "value --pre-create").ok();
    host.wait().ok();
    assert_eq!(bystander.status(), "CREATE_COMPLETE");

    let requests = site.sim().requests();
    let writes: Vec<_> =
        requests.iter().filter(|it| it.is_write() && !it.path.ends_with("/auth/tokens")).collect();
    assert!(writes.is_empty(), "{writes:?}");
    assert!(site.cloud().exists("compute", &format!("/servers/{victim}")));
    assert_eq!(*elsewhere.heard.lock().unwrap(), Vec::<String>::new());
    let heard = web.heard.lock().unwrap().join("\n").to_lowercase();
    assert!(heard.contains("bearer hush") && !heard.contains("x-auth-token"), "{heard}");
}

#[test]
fn a_file_that_is_no_plugin_or_takes_a_name_is_refused() {
    let site = Site::new();
    let sound = plugin("rogue", "1.0.0", vec![json!({"name": "Rogue::Type"})]);
    let mut scrambled = sound.clone();
    scrambled[2000..6000].fill(0xff);
    let empty =
        puppet::with_manifest(b"\0asm\x0d\0\x01\0", "rogue", "1.0.0", &[json!({"name": "A::B"})]);
    let minting = asking("Rogue::Type", &["identity POST /users/*/application_credentials"]);
    let cases = [
        (
            plugin("rogue", "9.0.0", vec![json!({"name": "OS::Heat::Value"})]),
            "belongs to the built-in plugin",
        ),
        (plugin("rogue", "1.0.0", vec![minting]), "denied unless the route allows \"identity\""),
        (sound[..sound.len() / 2].to_vec(), "the component is malformed"),
        (scrambled, "the component is malformed"),
        (empty, "does not export `create`"),
        (b"#!/bin/sh".to_vec(), "not a WebAssembly component"),
        (vec![0; (64 << 20) + 1], "limit of 64 MiB"),
    ];
    for (file, cause) in cases {
        install(&site, &file).fails(cause);
    }
    assert_eq!(site.run("plugin list --installed -f json").json(), json!([]));
}

#[test]
fn what_a_plugin_made_before_it_trapped_is_still_deleted() {
    let site = Site::new();
    install(&site, &plugin("nets", "1.0.0", vec![network_type("Test::Net")])).ok();
    let (before, stack) = (site.inventory(), site.stack("s"));
    stack
        .create(&template("Test::Net", &json!({"create": [make_network(), ["trap"]]})))
        .fails("trapped");
    assert_eq!(site.inventory().added_since(&before), ["networks"]);
    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}

/// Nothing that a plugin can reach differs between runs, so the test changes the journal instead.
#[test]
fn a_replay_that_diverges_fails_its_resource_and_keeps_the_ledger() {
    let site = Site::new();
    install(&site, &plugin("nets", "1.0.0", vec![network_type("Test::Net")])).ok();
    let steps = json!([
        ["let", "region", ["context.fact", "region"]],
        ["context.set-data", "region", "${region}"],
        make_network(),
        make_network(),
        ["context.sleep", 3_000_000],
    ]);
    let (before, stack) = (site.inventory(), site.stack("s"));
    let host = stack.start_with("create", &template("Test::Net", &json!({"create": steps})), "");
    wait_until("the networks", || site.inventory().added_since(&before).len() == 2);
    stack.run("resource list", "").ok();
    host.kill();

    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let store = Store::open(&cresset_store::Config::default(), &site.home()).await.unwrap();
        let mut batch = Batch::new();
        for (key, segment) in store.scan::<Value>(Scan::prefix("journal/")).await.unwrap() {
            let altered = segment.to_string().replace(cresset_sim::REGION, "Elsewhere");
            batch.put(key, &altered.parse::<Value>().unwrap());
        }
        store.submit(batch).durable().await.unwrap();
        store.close().await;
    });
    stack.run("wait", "").fails("replay diverged from its journal at call 2");
    let _ = stack.delete();
    assert!(site.inventory().added_since(&before).len() < 2, "the first network was in the ledger");
}

#[test]
fn a_network_plugin_is_denied_compute_and_sees_no_token() {
    let site = Site::new();
    install(&site, &plugin("nets", "1.0.0", vec![network_type("Test::Net")])).ok();
    let facts = ["settings", "token", "auth-token", "user-id"]
        .map(|name| json!(["let", name, ["context.fact", name]]));
    let seen =
        ["${made}", "${settings}", "${token}", "${auth-token}", "${user-id}", "${environment}"];
    let steps = json!([
        ["let", "made", make_network()],
        ["let", "compute", ["try", ["cloud.send", "compute", "GET", "/servers"]]],
        ["let", "environment", ["wasi.environment"]],
        ["all", facts[0], facts[1], facts[2], facts[3]],
        ["return", {"out": {"compute": "${compute}", "seen": seen}}],
    ]);
    let token = site.cloud().token.clone();
    let variables = [("OS_AUTH_TYPE", "token"), ("OS_TOKEN", &token)];
    site.write("t.yaml", template("Test::Net", &json!({"create": steps})));
    site.run_with(&variables, "stack create s -t t.yaml").ok();

    let out = site.stack("s").output("out");
    assert_eq!(out["compute"], json!({"error": "denied"}));
    assert_eq!(out["seen"][0]["status"], 201);
    assert!(
        !out.to_string().contains(&token) && !out.to_string().to_lowercase().contains("token"),
        "{out}"
    );
    assert!(site.sim().requests().iter().all(|request| !request.path.contains("/servers")));

    let digest = site.run("plugin inspect nets -f json").json()["digest"].take();
    let calls: Vec<_> = audit(&site).into_iter().filter(|line| line["resource"] == "it").collect();
    let brief = |line: &Value| {
        ["method", "path", "result"].map(|field| line[field].as_str().unwrap()).join(" ")
    };
    assert_eq!(
        calls.iter().map(brief).collect::<Vec<_>>(),
        ["POST /networks 201", "GET /servers denied"]
    );
    for call in calls {
        assert_eq!(
            [&call["tenant"], &call["stack"], &call["digest"]],
            [&json!(site.cloud().project_id), &json!("s"), &digest]
        );
        assert!(!call.to_string().contains(&token));
    }
}

#[test]
fn a_secret_in_a_path_stays_out_of_the_audit_log() {
    let site = Site::new();
    install(&site, &plugin("nets", "1.0.0", vec![json!({"name": "Test::Net"})])).ok();
    let steps = json!([
        ["context.conceal", "hunter2hunter2"],
        ["cloud.send", "compute", "GET", "/a/hunter2hunter2"]
    ]);
    let told =
        site.stack("s").create(&template("Test::Net", &json!({"create": steps}))).fails("denied");
    let logged = json!(audit(&site)).to_string();
    assert!(logged.contains("/a/") && !logged.contains("hunter2"), "{logged}");
    assert!(!told.stderr.contains("hunter2"), "{}", told.stderr);
}
