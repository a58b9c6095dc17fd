//! The examples, against the real services that they are for. Each passes `plugin test`, needs no
//! dangerous right, and keeps two tenants apart.
//!
//! `cargo test -p cresset --test e2e examples -- --ignored` needs Debian's pdns-backend-sqlite3 and
//! rabbitmq-server, and `moto_server` from PyPI's `moto[server]` in the PATH.

use std::net::{SocketAddr, TcpStream};
use std::process::Command;

use cresset_sim::{ALT, DEMO};
use serde_json::json;

use crate::authoring::run;
use crate::harness::{Http, Process, Server, Site, free_address, repository};

fn listening(command: &mut Command, address: SocketAddr) -> Process {
    let mut process = Process::start(command);
    process.until("the service listened", |_| TcpStream::connect(address).is_ok());
    process
}

/// Builds and tests an example, and serves it to tenants who share one credential.
fn test_and_serve<'a>(site: &'a Site, name: &str, endpoint: &str) -> Server<'a> {
    site.configure(&format!("[cloud.endpoints.{name}]\nshared = true\n{endpoint}"));
    let (folder, plugin) = (repository(&format!("examples/{name}")), site.path("example.wasm"));
    let plugin = plugin.display();
    run(site, &folder, &format!("cresset plugin build --output '{plugin}'"));
    run(
        site,
        &folder,
        &format!("cresset plugin test '{plugin}' --fixture fixture.yaml --real-service {name}"),
    );
    let shown = site.run("plugin inspect example.wasm").ok().stdout;
    assert!(shown.contains("Dangerous: 0."), "{shown}");
    site.run("plugin install example.wasm --dev --yes").ok();
    std::fs::copy(folder.join("stack.yaml"), site.path("stack.yaml")).unwrap();
    site.serve()
}

/// One tenant makes the example's stack. Another tries the same names, and then an adoption.
fn keeps_tenants_apart(site: &Site, server: &Server<'_>) {
    server.run(&DEMO, "stack create mine -t stack.yaml").ok();
    site.write("export.json", server.run(&DEMO, "stack export mine -f json").ok().stdout);
    for attempt in ["create theirs -t stack.yaml", "adopt theirs --adopt-file export.json"] {
        server.run(&ALT, &format!("stack {attempt}")).exits(1);
        server.run(&ALT, "stack delete theirs --yes").ok();
        server.run(&DEMO, "stack check mine").ok();
    }
}

#[test]
#[ignore = "needs PowerDNS"]
fn powerdns() {
    let (site, api) = (Site::new(), free_address());
    let schema = "/usr/share/pdns-backend-sqlite3/schema/schema.sqlite3.sql";
    run(&site, &site.path(""), &format!("sqlite3 pdns.db < {schema}"));
    let (folder, port, dns) = (site.path("").display().to_string(), api.port(), free_address());
    let settings = format!(
        "--no-config --launch=gsqlite3 --gsqlite3-database={folder}/pdns.db --socket-dir={folder} \
         --gsqlite3-pragma-synchronous=0 --local-address={dns} --security-poll-suffix= --api --api-key=the-key \
         --webserver-address=127.0.0.1 --webserver-port={port}"
    );
    let _service =
        listening(Command::new("/usr/sbin/pdns_server").args(settings.split_whitespace()), api);
    let endpoint = format!(
        "url = 'http://{api}/api/v1/servers/localhost'\nheader = 'X-API-Key'\nsecret = 'the-key'"
    );
    let server = test_and_serve(&site, "powerdns", &endpoint);
    keeps_tenants_apart(&site, &server);

    // PowerDNS takes each of these for the same zone.
    for zone in ["shop.example.", "SHOP.example.", "shop.example", "=73hop.example."] {
        let properties =
            json!({"zone": zone, "name": "mail.shop.example.", "records": ["192.0.2.66"]});
        let resources =
            json!({"it": {"type": "Example::PowerDNS::Record", "properties": properties}});
        site.write(
            "t.yaml",
            json!({"heat_template_version": "wallaby", "resources": resources}).to_string(),
        );
        server.run(&ALT, "stack create theirs -t t.yaml").fails("another project");
        server.run(&ALT, "stack delete theirs --yes").ok();
    }
    server.run(&DEMO, "stack create more -t t.yaml").ok();

    // A zone that is in no stack cannot be adopted while another project has a record in it.
    server.run(&DEMO, "stack abandon mine --yes").ok();
    let mut export: serde_json::Value =
        serde_json::from_slice(&std::fs::read(site.path("export.json")).unwrap()).unwrap();
    for part in ["/resources", "/template/resources"] {
        export.pointer_mut(part).unwrap().as_object_mut().unwrap().shift_remove("www");
    }
    site.write("zone.json", export.to_string());
    server
        .run(&ALT, "stack adopt theirs --adopt-file zone.json")
        .fails("something in it belongs to another project");
    server.run(&ALT, "stack delete theirs --yes").ok();
    server.run(&DEMO, "stack check more").ok();

    // If it goes, and another project makes one of that name, the record counts as gone.
    let http = Http::new(&format!("http://{api}/api/v1/servers/localhost"), None);
    http.request(reqwest::Method::DELETE, "/zones/shop.example.")
        .header("X-API-Key", "the-key")
        .send()
        .unwrap();
    server.run(&ALT, "stack create theirs -t stack.yaml").ok();
    server.run(&DEMO, "stack delete more --yes").ok();
    server.run(&ALT, "stack create more -t t.yaml").ok();
}

#[test]
#[ignore = "needs RabbitMQ"]
fn rabbitmq() {
    let (site, api) = (Site::new(), free_address());
    let settings = format!(
        "listeners.tcp = none\nmanagement.tcp.ip = 127.0.0.1\nmanagement.tcp.port = {}\n\
        distribution.listener.interface = 127.0.0.1",
        api.port()
    );
    let mapper = free_address();
    let _mapper = listening(
        Command::new("epmd").args(["-address", "127.0.0.1", "-port", &mapper.port().to_string()]),
        mapper,
    );
    let mut command = Command::new("/usr/lib/rabbitmq/bin/rabbitmq-server");
    command
        .current_dir(site.path(""))
        .env("HOME", site.path(""))
        .env("ERL_EPMD_PORT", mapper.port().to_string())
        .env("RABBITMQ_NODENAME", "example@localhost")
        .env("RABBITMQ_DIST_PORT", free_address().port().to_string())
        // The script then becomes the server, which so ends with the test.
        .env("RABBITMQ_ALLOW_INPUT", "true")
        .env("RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS", "-noinput")
        .env("RABBITMQ_CONFIG_FILE", site.write("rabbitmq.conf", settings))
        .env("RABBITMQ_ENABLED_PLUGINS_FILE", site.write("plugins", "[rabbitmq_management]."))
        .env("RABBITMQ_MNESIA_BASE", site.path("data"))
        .env("RABBITMQ_LOG_BASE", site.path("log"));
    let _service = listening(&mut command, api);
    let endpoint =
        format!("url = 'http://{api}/api'\nauth = 'basic'\nuser = 'guest'\nsecret = 'guest'");
    let server = test_and_serve(&site, "rabbitmq", &endpoint);
    keeps_tenants_apart(&site, &server);
    server.run(&DEMO, "stack delete mine --yes").ok();
}

#[test]
#[ignore = "needs moto"]
fn dynamodb() {
    let (site, api) = (Site::new(), free_address());
    let mut command = Command::new("moto_server");
    // After three requests, which make a user, it checks every signature.
    command
        .args(["-H", "127.0.0.1", "-p", &api.port().to_string()])
        .env("INITIAL_NO_AUTH_ACTION_COUNT", "3");
    let _service = listening(&mut command, api);
    let http = Http::new(&format!("http://{api}"), None);
    let iam = |action: &str, more: &[(&str, &str)]| {
        let form =
            [&[("Action", action), ("UserName", "ann"), ("Version", "2010-05-08")], more].concat();
        let form = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish();
        let request = http
            .request(reqwest::Method::POST, "/")
            .header(
                "authorization",
                "AWS4-HMAC-SHA256 Credential=none/20260101/us-east-1/iam/aws4_request",
            )
            .header("content-type", "application/x-www-form-urlencoded");
        request.body(form).send().unwrap().text().unwrap()
    };
    let policy = json!({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "dynamodb:*", "Resource": "*"}]});
    iam("CreateUser", &[]);
    iam("PutUserPolicy", &[("PolicyName", "tables"), ("PolicyDocument", &policy.to_string())]);
    let made = iam("CreateAccessKey", &[]);
    let part =
        |tag: &str| made.split(&format!("<{tag}>")).nth(1).unwrap().split('<').next().unwrap();
    let (user, secret) = (part("AccessKeyId"), part("SecretAccessKey"));
    let endpoint = format!(
        "url = 'http://{api}'\nauth = 'sigv4'\nregion = 'us-east-1'\nsigning_name = 'dynamodb'\nuser = '{user}'\nsecret = '{secret}'"
    );
    let server = test_and_serve(&site, "dynamodb", &endpoint);
    keeps_tenants_apart(&site, &server);

    site.write("wrong.txt", "not the key");
    server
        .run(&ALT, &format!("credential set dynamodb --user {user} --secret-file wrong.txt"))
        .ok();
    server
        .run(&ALT, "stack create other -t stack.yaml --parameter name=other")
        .fails("SignatureDoesNotMatch");
    server.run(&DEMO, "stack delete mine --yes").ok();
}
