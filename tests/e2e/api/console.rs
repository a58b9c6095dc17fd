//! What the server does for the console. The pages themselves are tested in a browser, by `console/tests`.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use cresset_sim::{ADMIN, DEMO};
use reqwest::Method;
use serde_json::{Value, json};

use super::{PAIR, Remote, WAITING, body, column, heat, hot, refused};
use crate::harness::{Http, Reply, Site, repository};

#[test]
fn the_manuals_description_is_the_servers_own() {
    let (site, file) = (Site::new(), repository("docs/openapi.json"));
    let served = site.serve().anonymous().get("/openapi.json").ok();
    if std::env::var_os("BLESS").is_some() {
        std::fs::write(&file, format!("{served:#}\n")).unwrap();
    }
    let kept: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    assert!(kept == served, "run this test with BLESS=1, and then `npm run build` in console/");
    let names = served["components"]["schemas"].as_object().unwrap().keys();
    assert_eq!(
        Vec::from_iter(names.filter(|it| it.ends_with(char::is_numeric))),
        [""; 0],
        "two types share a name"
    );
}

#[test]
fn a_sign_in_gives_a_token_of_keystones_and_tells_no_more_than_keystone() {
    let site = Site::new();
    let server = site.serve();
    let sign_in = |proof: Value| server.anonymous().post("/sign_in", &json!({"proof": proof}));
    let password = |user, password| json!({"method": "password", "user": user, "domain": "Default", "password": password});
    let signed = sign_in(password("demo", DEMO.password)).ok();
    assert_eq!(column(&signed["projects"], "name"), ["demo"]);
    let who = Http::new(&server.client(&DEMO).base, signed["token"].as_str()).get("/identity").ok();
    assert_eq!([&who["user_name"], &who["project_name"], &who["role"]], ["demo", "demo", "member"]);
    assert_eq!(
        sign_in(json!({"method": "token", "token": signed["token"]})).ok()["token"],
        signed["token"]
    );

    let wrong = [
        password("demo", "guess"),
        password("nobody", "guess"),
        json!({"method": "token", "token": "guess"}),
    ];
    let [first, second, third] =
        wrong.map(|proof| refused(sign_in(proof), 401, "HTTPUnauthorized"));
    assert!(first == second && second == third);
    let elsewhere =
        json!({"proof": password("demo", DEMO.password), "project_id": ADMIN.project_id()});
    assert_eq!(server.anonymous().post("/sign_in", &elsewhere).status, 401);
    assert!(!sign_in(json!({"method": DEMO.password})).text.contains(DEMO.password));
    let form =
        server.anonymous().request(Method::POST, "/sign_in").header("content-type", "text/plain");
    assert_eq!(
        Reply::of(form.body(json!({"proof": password("demo", DEMO.password)}).to_string())).status,
        415
    );
    assert!(!server.stop().ok().stderr.contains(DEMO.password));
}

#[test]
fn watchers_read_the_store_only_when_their_stack_changes() {
    let site = Site::new();
    let server = site.serve();
    let client = server.client(&DEMO);
    let (waiting, resting) = (
        Remote::begin(&client, &body("waiting", WAITING)),
        Remote::create(&client, &body("resting", PAIR)),
    );
    waiting.resource_at("wait", "CREATE_IN_PROGRESS");
    let reads = || {
        let metrics = server.anonymous().get("/metrics").text;
        metrics
            .lines()
            .find_map(|line| line.strip_prefix("cresset_watch_reads_total ")?.parse::<u32>().ok())
            .unwrap()
    };
    let before = reads();
    for stack in [&waiting, &resting] {
        assert_eq!(stack.http.get("/watch?after=end&wait=2&linger=true").ok()["events"], json!([]));
    }
    assert!(reads() - before <= 6, "it read {} times", reads() - before);

    let (cursor, listed) =
        (resting.http.get("/watch").ok()["cursor"].take(), client.get("/overview").ok());
    std::thread::scope(|threads| {
        let watch = threads
            .spawn(|| resting.http.get(&format!("/watch?after={cursor}&wait=50&linger=true")).ok());
        let list = threads.spawn(|| {
            client
                .get(&format!("/overview?wait=50&after={}", listed["version"].as_str().unwrap()))
                .ok()
        });
        resting.http.delete("").ok();
        assert_eq!(watch.join().unwrap()["events"][0]["resource_status"], "DELETE_IN_PROGRESS");
        assert_ne!(list.join().unwrap()["version"], listed["version"]);
    });
    let found = client.get("/overview?search=AIT&state=in_progress").ok();
    assert_eq!(
        (column(&found["stacks"], "name"), &found["counts"]["in_progress"]),
        (vec!["waiting"], &json!(1))
    );
    assert_eq!(client.get("/overview?all_projects=true").status, 403);
}

#[test]
fn values_that_are_secret_or_made_from_a_secret_are_not_sent() {
    let site = Site::new();
    let server = site.serve();
    let url = json!({"list_join": ["", ["db://", {"get_param": "password"}]]});
    let mut template = hot(
        json!({"url": heat("Value", json!({"value": url})), "key": heat("RandomString", json!({}))}),
    );
    template["parameters"] =
        json!({"password": {"type": "string", "hidden": true, "default": "swordfish"}});
    template["outputs"] = json!({
        "url": {"value": {"get_attr": ["url", "value"]}}, "key": {"value": {"get_attr": ["key", "value"]}}, "open": {"value": "plain"},
    });
    let stack = Remote::create(&server.client(&DEMO), &body("s", &template.to_string()));
    let key = stack.output("key");
    for path in ["/values", "/resources/url/values", "/resources/key/values", "/revisions/1"] {
        let text = stack.http.get(path).ok().to_string();
        assert!(
            !text.contains("swordfish") && !text.contains(key.as_str().unwrap()),
            "{path}: {text}"
        );
    }
    assert_eq!(
        column(&stack.http.get("/values").ok()["outputs"], "value"),
        ["******", "******", "plain"]
    );
}

#[test]
fn gathering_follows_relative_names_among_the_given_files_and_nowhere_else() {
    let site = Site::new();
    let (server, on_disk) = (site.serve(), site.write("private.txt", "private"));
    let reading = |name: &str| {
        hot(json!({"a": heat("Value", json!({"value": {"get_file": name}}))})).to_string()
    };
    let gather = |name: &str| {
        let files = [
            ("app/main.yaml", hot(json!({"in": {"type": "../lib/in.yaml"}})).to_string()),
            ("lib/in.yaml", reading(name)),
            ("lib/x.txt", "text".to_owned()),
        ];
        let files = serde_json::Map::from_iter(
            files.map(|(name, text)| (name.to_owned(), BASE64_STANDARD.encode(text).into())),
        );
        server
            .client(&DEMO)
            .post(
                "/gather",
                &json!({"files": files, "template": "app/main.yaml", "environments": []}),
            )
            .ok()
    };
    let mut gathered = gather("x.txt");
    assert_eq!(
        (&gathered["diagnostics"], &gathered["files"]["../lib/x.txt"]),
        (&json!([]), &json!("text"))
    );
    gathered["stack_name"] = "s".into();
    Remote::create(&server.client(&DEMO), &gathered);

    for name in [
        on_disk.display().to_string(),
        format!("file://{}", on_disk.display()),
        format!("{}/healthz", server.anonymous().base),
    ] {
        assert!(
            gather(&name)["diagnostics"][0]["message"]
                .as_str()
                .unwrap()
                .ends_with("not among the chosen files")
        );
    }
}

#[test]
fn a_hidden_value_stays_so_in_a_nested_template_and_after_its_parameter_has_gone() {
    let site = Site::new();
    let server = site.serve();
    let mut inner = hot(json!({}));
    inner["parameters"] = json!({"key": {"type": "string", "hidden": true, "default": "tuna"}});
    let bare = hot(json!({"inner": {"type": "inner.yaml"}}));
    let mut template = bare.clone();
    template["parameters"] = json!({"password": {"type": "string", "hidden": true}});
    let environment = "parameters: {password: swordfish}\nparameter_defaults: {password: herring}";
    let files = json!({"inner.yaml": inner.to_string(), "env.yaml": environment});
    let request = json!({"stack_name": "s", "template": template, "files": files, "environment_files": ["env.yaml"]});
    let stack = Remote::begin(&server.client(&DEMO), &request);
    stack.reaches("CREATE_COMPLETE");
    for (method, template) in [(Method::PATCH, bare), (Method::PUT, hot(json!({})))] {
        Reply::of(stack.http.request(method, "").json(&json!({"template": template}))).ok();
        stack.reaches("UPDATE_COMPLETE");
        for path in ["/files", "/environment", "/revisions/1", "/revisions/2"] {
            let shown = stack.http.get(path).ok().to_string();
            assert!(
                !["tuna", "swordfish", "herring"].iter().any(|it| shown.contains(it)),
                "{path}: {shown}"
            );
        }
    }
}
