//! A reader can plan an update, and learns no secret by it.

use cresset_sim::{DEMO, READER};
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Reply, Site};

const SECRET: &str = "walrus-Teapot-9174";

fn holding(declaration: &Value, resource: &Value) -> Value {
    json!({
        "heat_template_version": "wallaby",
        "parameters": {"password": declaration},
        "resources": {"it": resource, "made": {"type": "OS::Heat::RandomString"}},
    })
}

fn value(value: Value) -> Value {
    json!({"type": "OS::Heat::Value", "properties": {"value": value}})
}

#[test]
fn no_template_of_a_readers_shows_a_secret_or_depends_on_a_part_of_it() {
    let site = Site::new();
    let (server, password) = (site.serve(), json!({"get_param": "password"}));
    let (open, hidden) = (json!({"type": "string"}), json!({"type": "string", "hidden": true}));
    // Two stacks that differ only in their secrets must give the same answers.
    let stacks = [("one", SECRET), ("two", "quokka-Kettle+55")].map(|(name, secret)| {
        site.write("env.yaml", format!("parameters: {{password: {secret}}}"));
        let stack = site.stack(name);
        stack
            .create_with(&holding(&hidden, &value(password.clone())).to_string(), "-e env.yaml")
            .ok();
        format!("/stacks/{name}/{}", stack.show()["id"].as_str().unwrap())
    });
    let reader = server.client(&READER);
    let files = reader.get(&format!("{}/files", stacks[0])).ok();
    let file = files.as_object().unwrap().keys().next().unwrap();
    let pattern = json!({"type": "string", "constraints": [{"allowed_pattern": "w.*"}]});
    let group = json!({"type": "OS::Heat::ResourceGroup", "properties": {
        "index_var": "walrus", "resource_def": value(password.clone()),
    }});
    let reading = |part: Value| {
        let mut template = holding(&open, &value(password.clone()));
        template["resources"]["reader"] = value(part);
        template
    };
    let templates = [
        holding(&open, &value(password.clone())),
        holding(&pattern, &value(password.clone())),
        holding(&json!({"type": "number"}), &value(password.clone())),
        holding(&open, &value(json!({"str_split": ["T", password]}))),
        holding(
            &open,
            &value(json!({"str_replace": {"template": password, "params": {"w": "x"}}})),
        ),
        holding(&open, &value(json!({"yaql": {"expression": "$.data.len()", "data": password}}))),
        holding(&open, &value(json!({"if": [{"contains": ["w", password]}, 1, 2]}))),
        holding(&open, &value(json!({"get_file": file}))),
        holding(&open, &json!({"type": file})),
        holding(
            &open,
            &json!({"type": "OS::Cinder::Volume", "properties": {"size": 1, "image": password}}),
        ),
        holding(&open, &group),
        holding(
            &open,
            &value(json!({"if": [{"equals": [{"get_param": ["password", 0]}, "w"]}, 1, 2]})),
        ),
        holding(&open, &value(json!(["w", {"get_param": ["password", "0"]}]))),
        reading(json!(["w", {"get_attr": ["it", "value", 0]}])),
    ];
    let bodies = templates.iter().map(|template| json!({"template": template}));
    for (at, body) in bodies.chain([json!({"template_url": file})]).enumerate() {
        let [one, two] = stacks.each_ref().map(|stack| {
            let path = format!("{stack}/plans/p{at}");
            let saved = Reply::of(reader.request(Method::PATCH, &path).json(&body));
            let all = [saved.text.clone(), reader.get(&path).text].concat();
            assert!(!all.contains("Teapot") && !all.contains("eapot-9174"), "{body}: {all}");
            (saved.status, saved.json["error"]["message"].clone(), steps(&saved.json["plan"]))
        });
        assert_eq!(one, two, "{body}");
    }
}

fn steps(plan: &Value) -> Vec<Value> {
    let step =
        |it: &Value| json!([it["step"], it["reason"], it["differences"], steps(&it["children"])]);
    plan.as_array().into_iter().flatten().map(step).collect()
}

#[test]
fn a_readers_plan_keeps_the_secrets_for_the_member_who_applies_it() {
    let site = Site::new();
    let (server, stack) = (site.serve(), site.stack("s"));
    let hidden = json!({"type": "string", "hidden": true});
    let mut template = holding(&hidden, &value(json!({"get_param": "password"})));
    template["outputs"] = json!({"it": {"value": {"get_attr": ["it", "value"]}}});
    site.write("env.yaml", format!("parameters: {{password: {SECRET}}}"));
    stack.create_with(&template.to_string(), "-e env.yaml").ok();

    server.run(&READER, "stack update s --existing --dry-run --detailed-exitcode").ok();
    template["parameters"]["password"]["hidden"] = false.into();
    template["outputs"]["leak"] = json!({"value": {"get_param": "password"}});
    site.write("leak.yaml", template.to_string());
    let leak = "stack update s --existing -t leak.yaml --dry-run --detailed-exitcode";
    let plan = server.run(&READER, leak).exits(3).stdout;
    assert!(plan.contains("~ output leak") && plan.contains("no longer hidden"), "{plan}");
    server.run(&READER, "stack update s --existing --tags new --save-plan p").ok();
    server.run(&READER, "stack update s --existing --save-plan p").fails("cannot replace");
    for command in ["plan apply s p", "plan delete s p", "update s --existing", "rollback s --to 1"]
    {
        server.run(&READER, &format!("stack {command}")).fails("member");
    }
    server.run(&DEMO, "stack plan apply s p").ok();
    assert_eq!(stack.output("it"), SECRET);
    let history = stack.run("history", "-f json").json();
    assert_eq!(history[1]["changes"], json!(["applies plan p", "tags"]));
}
