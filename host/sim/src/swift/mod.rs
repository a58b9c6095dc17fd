//! Swift: accounts, containers, small objects and temporary URLs.

mod containers;
mod objects;
mod temp_urls;

pub(crate) use containers::Container;
pub(crate) use objects::Object;
pub(crate) use temp_urls::{is_temp_url, temp_url_caller};

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::state::{Db, Record};
use crate::wire::{Answer, Call, Fields, Refusal, Reply};

const MAX_LISTING: usize = 10_000;

/// Stored headers, with their names in lower case.
type Headers = BTreeMap<String, String>;

#[derive(Clone, Serialize, Deserialize)]
struct Account {
    project: String,
    headers: Headers,
}

impl Record for Account {
    const TABLE: &'static str = "accounts";

    fn id(&self) -> &str {
        &self.project
    }
}

pub(crate) fn info() -> Reply {
    let limits = json!({"max_container_name_length": 256, "max_object_name_length": 1024, "container_listing_limit": MAX_LISTING});
    let temp_urls = json!({"methods": ["GET", "HEAD", "PUT", "POST", "DELETE"], "allowed_digests": ["sha1", "sha256", "sha512"]});
    Reply::json(200, &json!({"swift": limits, "tempurl": temp_urls}))
}

pub(crate) fn route(db: &mut Db, call: &Call, path: &[&str]) -> Answer {
    let project = path
        .first()
        .and_then(|account| account.strip_prefix("AUTH_"))
        .filter(|project| *project == call.caller.project);
    let project =
        project.ok_or_else(|| Refusal::forbidden("Access was denied to this resource."))?;
    match path {
        [] | [_] | [_, ""] => account(db, call, project),
        [_, container] | [_, container, ""] => containers::route(db, call, project, container),
        [_, container, name @ ..] => {
            objects::route(db, call, &*Container::named(db, project, container)?, &name.join("/"))
        }
    }
}

fn account(db: &mut Db, call: &Call, project: &str) -> Answer {
    let mut account = db
        .copy(project)
        .unwrap_or_else(|| Account { project: project.into(), headers: Headers::new() });
    match call.method.as_str() {
        "GET" | "HEAD" => {
            let entries: Vec<_> = db
                .with_prefix::<Container>(&format!("{project}/"))
                .map(|one| one.entry(db))
                .collect();
            let total =
                |field: &str| entries.iter().filter_map(|entry| entry[field].as_u64()).sum::<u64>();
            let reply = with_headers(listing(call, &entries), &account.headers)
                .header("x-account-container-count", entries.len());
            Ok(reply
                .header("x-account-object-count", total("count"))
                .header("x-account-bytes-used", total("bytes")))
        }
        "POST" => {
            take_headers(call, &mut account.headers, |name| name.starts_with("x-account-meta-"))?;
            db.put(account);
            Ok(Reply::empty(204))
        }
        _ => Err(not_allowed()),
    }
}

/// Stores the request's headers that are `wanted`. An empty value or `X-Remove-` takes one away.
fn take_headers(
    call: &Call,
    stored: &mut Headers,
    wanted: impl Fn(&str) -> bool,
) -> Result<(), Refusal> {
    for name in call.headers.keys().map(|name| name.as_str()) {
        let (name, value) = match name.strip_prefix("x-remove-") {
            Some(rest) => (format!("x-{rest}"), ""),
            None => (name.to_owned(), call.header(name).unwrap_or_default()),
        };
        if name.contains("-meta-") && value.len() > 256 {
            return Err(Refusal::bad_request(format!("Metadata value longer than 256: {name}")));
        }
        if value.is_empty() {
            stored.remove(&name);
        } else if wanted(&name) {
            stored.insert(name, value.into());
        }
    }
    Ok(())
}

fn with_headers(mut reply: Reply, headers: &Headers) -> Reply {
    reply.headers.extend(headers.clone());
    reply
}

/// `entries` are in the order of their names.
fn listing(call: &Call, entries: &[Value]) -> Reply {
    let (prefix, marker) =
        (call.param("prefix").unwrap_or_default(), call.param("marker").unwrap_or_default());
    let limit = call
        .param("limit")
        .and_then(|limit| limit.parse().ok())
        .unwrap_or(MAX_LISTING)
        .min(MAX_LISTING);
    let fits = |entry: &&Value| {
        entry.text("name").is_some_and(|name| name.starts_with(prefix) && name > marker)
    };
    let page: Vec<_> = entries.iter().filter(fits).take(limit).collect();
    let wants_json = call.param("format") == Some("json")
        || call.header("accept").is_some_and(|accept| accept.contains("json"));
    if call.method == "HEAD" || (page.is_empty() && !wants_json) {
        Reply::empty(204)
    } else if wants_json {
        Reply::json(200, &json!(page))
    } else {
        Reply::bytes(
            200,
            "text/plain; charset=utf-8",
            page.iter().map(|entry| entry.string("name") + "\n").collect::<String>().into(),
        )
    }
}

fn not_allowed() -> Refusal {
    Refusal::new(405, "The method is not allowed for this resource.")
}
