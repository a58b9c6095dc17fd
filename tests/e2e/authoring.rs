//! What a plugin's author does: the tutorial, each language, and source for earlier releases.
//!
//! These need the WebAssembly toolchain, Python and Node, so they run only with
//! `cargo test -p cresset --test e2e authoring -- --ignored`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::{env, fs};

use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::{Json, Router};
use cresset_sim::{Effect, Fault};
use serde_json::{Value, json};

use crate::harness::{Process, Site, repository};

/// A shell command for a user who has a toolchain, and the site's home for Cresset.
fn shell(site: &Site, folder: &Path, line: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", line]).current_dir(folder).env_clear();
    command.envs(env::vars().filter(|(name, _)| !name.starts_with("OS_")));
    let plain = site.command("");
    let settings = plain.get_envs().filter(|(name, _)| *name != "HOME");
    command.envs(settings.filter_map(|(name, value)| Some((name, value?))));

    let binaries = Path::new(plain.get_program()).parent().unwrap();
    command.env("PATH", format!("{}:{}", binaries.display(), env::var("PATH").unwrap()));
    // The built-in plugins have the same dependencies, so this saves building them again.
    let shared = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("plugins").join("target");
    command.env("CARGO_TARGET_DIR", shared);
    command
}

#[track_caller]
pub fn run(site: &Site, folder: &Path, line: &str) -> String {
    Process::start(&mut shell(site, folder, line)).wait().ok().stdout.clone()
}

/// Each fenced block of a page, as its language and its text.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
}

/// Runs each `$` line. Any other line must be part of what the command before it printed.
fn follow(site: &Site, folder: &mut PathBuf, session: &str) {
    let mut printed = String::new();
    for line in session.lines() {
        if let Some(name) = line.strip_prefix("$ cd ") {
            folder.push(name);
        } else if let Some(command) = line.strip_prefix("$ ") {
            printed = run(site, folder, command);
        } else {
            assert!(printed.contains(line.trim()), "{line:?} is not in:\n{printed}");
        }
    }
}

fn patch(file: &Path, diff: &str) {
    let side = |other: char| -> String {
        let lines = diff.split_inclusive('\n').filter(|line| !line.starts_with(other));
        lines.map(|line| &line[1..]).collect()
    };
    let (text, old) = (fs::read_to_string(file).unwrap(), side('+'));
    assert_eq!(text.matches(&old).count(), 1, "the diff does not apply:\n{diff}");
    fs::write(file, text.replace(&old, &side('-'))).unwrap();
}

#[test]
#[ignore = "needs the WebAssembly toolchain"]
fn the_tutorial_works_in_an_empty_folder() {
    let site = Site::without_credentials();
    let mut folder = site.path("work");
    fs::create_dir(&folder).unwrap();
    let page = fs::read_to_string(repository("docs/writing-a-plugin.md")).unwrap();
    for (language, text) in blocks(&page) {
        match language {
            "console" => follow(&site, &mut folder, text),
            "diff" => patch(&folder.join("src/lib.rs"), text),
            _ => {}
        }
    }
    run(
        &site,
        &folder,
        "cresset plugin revoke acme-widget && sed -i s/0.1.0/0.2.0/ Cargo.toml && cresset plugin build",
    );
    let again = Process::start(&mut shell(
        &site,
        &folder,
        "cresset plugin install acme-widget.wasm --dev --yes",
    ));
    again.wait().fails("acme-widget 0.2.0 has the code of a revoked plugin");
    assert_eq!(
        site.run("type show Acme::Widget -f json").json()["attributes"]["status"]["type"],
        "string"
    );
}

#[test]
#[ignore = "needs the WebAssembly toolchain"]
fn the_first_releases_scaffold_builds_on_this_sdk() {
    let site = Site::without_credentials();
    site.run("plugin new acme-disk").ok();
    fs::copy(
        repository("tests/e2e/compatibility/source/acme-disk.rs"),
        site.path("acme-disk/src/lib.rs"),
    )
    .unwrap();
    site.write(
        "acme-disk/fixture.yaml",
        "cases: [{properties: {size: 1}, updates: [{size: 2}, {label: second}]}]",
    );
    run(&site, &site.path("acme-disk"), "cresset plugin build && cresset plugin test --quick");
}

#[test]
#[ignore = "needs the WebAssembly toolchain"]
fn the_driver_survives_the_sweep_with_each_shape_of_kind() {
    let site = Site::without_credentials();
    let plugin = site.path("shapes.wasm").display().to_string();
    let line = format!(
        "cresset plugin build --output '{plugin}' && cresset plugin test '{plugin}' --fixture fixture.yaml"
    );
    assert_eq!(
        run(&site, &repository("examples/shapes"), &line).matches("a crash at every call").count(),
        10
    );
}

fn a_new_project_works(language: &str) {
    let site = Site::without_credentials();
    site.run(format!("plugin new acme-widget --language {language}")).ok();
    let script = "set -e
        cresset plugin build
        cresset plugin test
        cresset plugin install acme-widget.wasm --dev --yes
        cresset --simulate stack create demo -t stack.yaml
        cresset --simulate stack output show demo name";
    assert!(run(&site, &site.path("acme-widget"), script).contains("scratch"));
}

#[test]
#[ignore = "needs Python"]
fn a_new_python_project_works() {
    a_new_project_works("python");
}

#[test]
#[ignore = "needs Node"]
fn a_new_javascript_project_works() {
    a_new_project_works("javascript");
}

type Record = Arc<Mutex<Option<Value>>>;

/// A DNS service with room for one record.
async fn dns(
    State(record): State<Record>,
    method: Method,
    headers: HeaderMap,
    body: String,
) -> Result<Json<Value>, StatusCode> {
    let has_secret = headers.get("authorization").is_some_and(|it| it == "Bearer dns-secret");
    if !has_secret || headers.contains_key("x-auth-token") {
        return Err(StatusCode::FORBIDDEN);
    }
    let mut record = record.lock().unwrap();
    match method {
        Method::POST => *record = Some(json!({"id": 7})),
        Method::DELETE => return record.take().map(Json).ok_or(StatusCode::NOT_FOUND),
        _ => {}
    }
    let record = record.as_mut().ok_or(StatusCode::NOT_FOUND)?;
    let fields: serde_json::Map<_, _> = serde_json::from_str(&body).unwrap_or_default();
    record.as_object_mut().unwrap().extend(fields);
    Ok(Json(record.clone()))
}

#[test]
#[ignore = "needs the WebAssembly toolchain"]
fn a_hand_written_type_reaches_its_service_with_a_secret_that_the_host_adds() {
    let (site, record) = (Site::new(), Record::default());
    let example = repository("tests/e2e/compatibility/source/dns-record");
    let plugin = site.path("dns.wasm");
    run(&site, &example, &format!("cresset plugin build --output '{}'", plugin.display()));
    run(
        &site,
        &example,
        &format!("cresset plugin test '{}' --fixture fixture.yaml", plugin.display()),
    );

    let runtime = tokio::runtime::Runtime::new().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let service = Router::new().fallback(dns).with_state(record.clone());
    runtime.spawn(axum::serve(listener, service).into_future());
    let endpoint = format!("url = '{url}'\nsecret = 'Bearer dns-secret'");
    site.configure(&format!("[cloud.endpoints.example-dns]\n{endpoint}"));
    site.run("plugin install dns.wasm --dev --yes").ok();

    let (stack, template) =
        (site.stack("dns"), fs::read_to_string(example.join("stack.yaml")).unwrap());
    stack.create(&template).ok();
    assert_eq!(stack.output("name"), "www.example.org");
    stack.update_with(&template, "--parameter address=192.0.2.11").ok();
    assert_eq!(record.lock().unwrap().as_ref().unwrap()["content"], "192.0.2.11");
    // Deleting the old resource after making the new one would leave the service empty.
    stack.update(&template.replace("  www:", "  web:").replace(": www}", ": web}")).ok();
    assert_eq!(record.lock().unwrap().as_ref().unwrap()["content"], "192.0.2.10");
    stack.delete().ok();
    assert_eq!(*record.lock().unwrap(), None);
}

#[test]
#[ignore = "needs Python and componentize-py"]
fn python_without_an_sdk_draws_the_same_name_and_time_after_a_crash() {
    let site = Site::new();
    let example =
        fs::canonicalize(repository("tests/e2e/compatibility/source/python-network")).unwrap();
    let script = format!(
        "example='{}'
         cp \"$example\"/*.py \"$example\"/*.yaml .
         python3 -m venv venv
         venv/bin/pip install --quiet -r \"$example/requirements.txt\"
         venv/bin/componentize-py -d \"$example/../../../../../wit\" -w minimal componentize app -o app.wasm
         cresset plugin build --component app.wasm --manifest manifest.yaml
         cresset plugin test python-network.wasm
         cresset plugin install python-network.wasm --dev --yes",
        example.display()
    );
    run(&site, &site.path(""), &format!("set -e\n{script}"));

    let (before, stack) = (site.inventory(), site.stack("scratch"));
    site.sim().inject(Fault::new(Effect::HangAfter).method("POST").path("/networks$")).unwrap();
    let mut create = stack.start("create", "-t stack.yaml");
    create.until("the network", |_| site.inventory() != before);
    create.kill();
    stack.run("wait", "").ok();

    assert_eq!(site.inventory().added_since(&before), ["networks"]);
    let path = format!("/networks/{}", stack.physical_id("scratch"));
    let network = site.cloud().get("network", &path)["network"].take();
    assert_eq!(network["name"], stack.output("name"));
    let description = network["description"].as_str().unwrap();
    assert!(description.contains(stack.output("expires").as_str().unwrap()), "{description}");
    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}
