//! The steps that do something. Most are named after an import, and take its arguments in order.

// A call that returns nothing becomes null in the same way as the others become JSON.
#![allow(clippy::unit_arg)]

use std::hint::black_box;

use serde_json::{Value, json};

use crate::contract::cresset::plugin::{cloud, configs, context, peers, signals, stacks};
use crate::script::{items, text};
use crate::system::wasi;
use crate::{Error, parse};

type Done = Result<Value, Error>;

pub fn perform(verb: &str, step: &Value) -> Done {
    match verb.split_once('.') {
        Some(("cloud", name)) => call_cloud(name, step),
        Some(("context", name)) => call_context(name, step),
        Some(("wasi", name)) => Ok(call_wasi(name, step)),
        Some(_) => call_other(verb, step),
        None => misbehave(verb, step),
    }
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

fn pairs(object: &Value) -> Vec<(String, String)> {
    object.as_object().into_iter().flatten().map(|(k, v)| (k.clone(), text(v))).collect()
}

/// `["cloud.send", SERVICE, METHOD, PATH, {"body", "query", "headers", "microversion"}]`
fn send(step: &Value) -> Done {
    let extra = &step[4];
    let response = cloud::send(&cloud::Request {
        service: text(&step[1]),
        microversion: extra.get("microversion").map(text),
        method: text(&step[2]),
        path: text(&step[3]),
        query: pairs(&extra["query"]),
        headers: pairs(&extra["headers"]),
        body: extra.get("body").map(|body| text(body).into_bytes()),
    })?;
    let body = parse(&String::from_utf8_lossy(&response.body));
    Ok(json!({"status": response.status, "headers": response.headers, "body": body}))
}

fn call_cloud(name: &str, step: &Value) -> Done {
    let (first, second) = (&text(&step[1]), &text(&step[2]));
    Ok(match name {
        "send" => send(step)?,
        "settle" => cloud::settle().into(),
        "marker" => cloud::marker(first).into(),
        "find-marked" => cloud::find_marked(first, second)?.into(),
        "find" => cloud::find(first, second)?.into(),
        "list-all" => parse(&cloud::list_all(first, &pairs(&step[2]))?),
        "wait" => parse(&cloud::wait(first, step[2].as_u64())?),
        "service" => parse(&cloud::service(first)?),
        "lock" => cloud::lock(first, second)?.into(),
        "unlock" => cloud::unlock(first, second).into(),
        _ => panic!("no such step"),
    })
}

fn call_context(name: &str, step: &Value) -> Done {
    let (first, second) = (&text(&step[1]), &text(&step[2]));
    Ok(match name {
        "fact" => parse(&context::fact(first)),
        "set-physical-id" => context::set_physical_id(step[1].as_str())?.into(),
        "ledger" => context::ledger().iter().map(|it| json!([it.kind, it.id])).collect(),
        "release" => context::release(first, second)?.into(),
        "claim" => context::claim(first, second)?.into(),
        "get-data" => parse(&context::get_data(first)),
        "set-data" => context::set_data(first, &step[2].to_string())?.into(),
        "conceal" => context::conceal(first)?.into(),
        "metadata" => parse(&context::metadata()),
        "set-metadata" => context::set_metadata(first)?.into(),
        "put-metadata" => {
            context::put_metadata(first, &step[2].to_string(), step[3] == true)?.into()
        }
        "now" => context::now().into(),
        "random" => context::random(number(&step[1]) as u32).into(),
        "sleep" => context::sleep(number(&step[1]))?.into(),
        "log" => context::log(first, second).into(),
        "progress" => context::progress(first).into(),
        _ => panic!("no such step"),
    })
}

fn call_other(verb: &str, step: &Value) -> Done {
    let (first, second) = (&text(&step[1]), &text(&step[2]));
    let members: Vec<_> = items(&step[1]).iter().map(text).collect();
    Ok(match verb {
        "stacks.apply" => stacks::apply(first)?.into(),
        "stacks.read" => parse(&stacks::read()?),
        "stacks.output" => parse(&stacks::output(first)?),
        "stacks.attributes" => parse(&stacks::attributes(&members, second)?),
        "stacks.references" => parse(&stacks::references(&members)?),
        "stacks.file" => stacks::file(first)?.into(),
        "stacks.delete" => stacks::delete()?.into(),
        "peers.read" => parse(&peers::read(first)?),
        "peers.wait" => parse(&peers::wait(first, number(&step[2]), step[3].as_u64())?),
        "peers.outline" => parse(&peers::outline(first)?),
        "peers.wait-metadata" => parse(&peers::wait_metadata(
            first,
            number(&step[2]),
            number(&step[3]),
            step[4].as_u64(),
        )?),
        "peers.signal" => peers::signal(first, second)?.into(),
        "signals.issue" => parse(&signals::issue()?),
        "signals.receive" => {
            signals::receive(step[1].as_u64())?.map(|it| json!([it.source, parse(&it.body)])).into()
        }
        "configs.create-config" => configs::create_config(first)?.into(),
        "configs.get-config" => parse(&configs::get_config(first)?),
        "configs.delete-config" => configs::delete_config(first)?.into(),
        "configs.create-deployment" => configs::create_deployment(first)?.into(),
        "configs.get-deployment" => parse(&configs::get_deployment(first)?),
        "configs.update-deployment" => configs::update_deployment(first, second)?.into(),
        "configs.accept-deployments" => configs::accept_deployments(step[1] == true)?.into(),
        _ => panic!("no such step"),
    })
}

fn call_wasi(name: &str, step: &Value) -> Value {
    use wasi::clocks::{monotonic_clock, wall_clock};
    match name {
        "environment" => json!(wasi::cli::environment::get_environment()),
        "directories" => {
            wasi::filesystem::preopens::get_directories().into_iter().map(|it| it.1).collect()
        }
        "network" => drop(wasi::sockets::instance_network::instance_network()).into(),
        "seconds" => wall_clock::now().seconds.into(),
        "sleep" => monotonic_clock::subscribe_duration(number(&step[1]) * 1_000_000).block().into(),
        "hoard-timers" => loop {
            std::mem::forget(monotonic_clock::subscribe_duration(0));
        },
        "random" => wasi::random::random::get_random_bytes(number(&step[1])).into(),
        "stderr" => {
            let stream = wasi::cli::stderr::get_stderr();
            stream.blocking_write_and_flush(text(&step[1]).as_bytes()).is_ok().into()
        }
        _ => panic!("no such step"),
    }
}

fn misbehave(verb: &str, step: &Value) -> Done {
    match verb {
        "fail" => Err(Error { code: "failed".into(), message: text(&step[1]) }),
        "text" => Ok(text(&step[1]).repeat(number(&step[2]) as usize).into()),
        "nan" => Ok((black_box(f64::INFINITY) - black_box(f64::INFINITY)).to_bits().into()),
        "recurse" => Ok(recurse(0).into()),
        "spin" => loop {
            black_box(());
        },
        "hoard" => loop {
            std::mem::forget(black_box(Vec::<u8>::with_capacity(1 << 20)));
        },
        _ => panic!("a trap"),
    }
}

fn recurse(depth: u64) -> u64 {
    // Through a pointer, so that the compiler cannot make a loop of it.
    static NEXT: std::sync::Mutex<fn(u64) -> u64> = std::sync::Mutex::new(recurse);
    let next = NEXT.lock().map_or(u64::reverse_bits as fn(u64) -> u64, |next| *next);
    next(depth + 1).rotate_left(1) ^ depth
}
