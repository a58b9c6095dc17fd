#![allow(warnings, clippy::all, clippy::unwrap_used)]
use cresset_contract::*;
use cresset_template::*;
use serde_json::{Value, json};
use std::{collections::*, io::BufRead, sync::Arc};
struct Cat;
impl Catalog for Cat {
    fn lookup(&self, n: &str) -> Option<Arc<TypeManifest>> {
        let m = match n {
            "OS::Heat::None" => json!({"name":n,"open_properties":true,"open_attributes":true}),
            "OS::Heat::Value" => {
                json!({"name":n,"properties":{"value":{"required":true},"type":{"type":"string"}},"attributes":{"value":{}}})
            }
            "OS::Heat::TestResource" => {
                json!({"name":n,"properties":{"value":{"type":"string","default":"test_string"},"fail":{"type":"boolean"},"wait_secs":{"type":"number"},"action_wait_secs":{"type":"map","properties":{"create":{"type":"number"}}}},"attributes":{"output":{}}})
            }
            _ => return None,
        };
        Some(Arc::new(serde_json::from_value(m).unwrap()))
    }
    fn names(&self) -> Vec<String> {
        vec![]
    }
}
#[derive(Default)]
struct S(HashMap<String, Value>);
impl Scope for S {
    fn reference(&self, r: &str) -> Lookup {
        if self.0.contains_key(r) {
            Lookup::Known { value: format!("id-{r}").into(), sensitive: false }
        } else {
            Lookup::Unknown
        }
    }
    fn attribute(&self, r: &str, p: &[Value]) -> Lookup {
        self.0.get(r).map_or(Lookup::Unknown, |v| Lookup::Known {
            value: select_path(v, p),
            sensitive: false,
        })
    }
    fn availability_zones(&self) -> Lookup {
        Lookup::Unknown
    }
}
fn stack(i: Inputs) -> Result<Value, (&'static str, Diagnostics)> {
    let v = |e| ("validate", e);
    let b = Blueprint::compile(i.clone(), &Cat).map_err(v)?;
    for r in b.resources() {
        b.properties(r, &NothingKnown).map_err(v)?;
    }
    let c = Diagnostics(b.check());
    if c.has_errors() {
        return Err(v(c));
    }
    let mut s = S::default();
    for _ in b.resources() {
        for r in b.resources() {
            if s.0.contains_key(&r.name)
                || !r.depends_on.iter().all(|d| s.0.contains_key(&b.resources()[*d].name))
            {
                continue;
            }
            let p = b.properties(r, &s).map_err(|e| ("create", e))?.values;
            let a = match &r.implementation {
                Implementation::Template(f) => stack(Inputs {
                    template: i.library.template(f).unwrap(),
                    environment: b.child_environment(r, p),
                    ..i.clone()
                })?,
                Implementation::Plugin(n) if n.ends_with("Value") => json!({"value": p["value"]}),
                Implementation::Plugin(n) if n.ends_with("Resource") => {
                    json!({"output": p["value"]})
                }
                _ => json!({}),
            };
            s.0.insert(r.name.clone(), a);
        }
    }
    b.outputs()
        .iter()
        .map(|o| {
            Ok((
                o.name.clone(),
                b.output(o, &s).map_err(|e| ("output", e))?.unwrap_or("UNKNOWN".into()),
            ))
        })
        .collect()
}
fn case(c: &Value) -> Result<Value, (&'static str, Diagnostics)> {
    let l = Limits::default();
    let v = |e| ("validate", e);
    let t = Arc::new(Template::parse("t", c["template"].as_str().unwrap(), &l).map_err(v)?);
    let lib =
        Arc::new(Library::new(serde_json::from_value(c["files"].clone()).unwrap_or_default(), l));
    let e = Environment::for_request(
        &c["environment"],
        &serde_json::from_value::<Vec<String>>(c["environment_files"].clone()).unwrap_or_default(),
        c["parameters"].as_object().cloned().unwrap_or_default(),
        &t,
        &lib,
    )
    .map_err(v)?;
    let mut i = Inputs::new(t, e, lib);
    i.pseudo.stack_name = "conformance".into();
    stack(i)
}
fn main() {
    std::thread::Builder::new()
        .stack_size(2 << 20)
        .spawn(|| {
            for l in std::io::stdin().lock().lines() {
                let c: Value = serde_json::from_str(&l.unwrap()).unwrap();
                println!(
                    "{}",
                    match case(&c) {
                        Ok(o) => json!({"outputs": o}),
                        Err((s, e)) => json!({"stage": s, "error": e.to_string()}),
                    }
                );
            }
        })
        .unwrap()
        .join()
        .unwrap();
}
