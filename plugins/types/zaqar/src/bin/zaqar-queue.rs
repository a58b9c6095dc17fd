//! `OS::Zaqar::Queue`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use cresset_sdk::rest::object::MARKER_KEY;

const QUEUE: Kind = zaqar_types::QUEUE.made_by(MadeBy::PutAtId);
const PATCH: &str = "application/openstack-messaging-v2.0-json-patch";
const LONGEST_NAME: usize = 64;

/// A queue of messages.
#[derive(Properties)]
struct Queue {
    /// Its name, which no queue may have yet. Default: one made from the stack's and the resource's.
    #[property(length(max = 64))]
    name: Option<String>,
    /// Its metadata, with settings such as `_default_message_ttl`.
    #[property(update_allowed)]
    metadata: Object,
}

#[derive(Attributes)]
struct QueueAttributes {
    /// Its name.
    queue_id: Value,
    /// Its URL.
    href: Value,
    /// All that Zaqar says of it.
    #[attribute(live)]
    show: Object,
}

/// The end of the usual name, which tells it from others, in the characters that Zaqar takes.
fn generated_name() -> String {
    let plain =
        context::physical_name().replace(|it: char| !it.is_ascii_alphanumeric() && it != '_', "-");
    plain[plain.len().saturating_sub(LONGEST_NAME)..].to_owned()
}

/// A queue's metadata, if it exists. The filter takes any part of a name, so all pages count.
fn metadata(name: &str) -> Result<Option<Object>> {
    let queues = QUEUE.list(&[("name", name), ("detailed", "true")])?;
    queues
        .iter()
        .find(|queue| queue["name"] == name)
        .map(|queue| queue.read("metadata"))
        .transpose()
}

fn outcome(name: &str) -> Result<Outcome> {
    let root = cloud::service(zaqar_types::SERVICE)?.and_then(|it| it.url).unwrap_or_default();
    let href = format!("{root}{}", path!("/queues/{}", name).as_str());
    Ok(Outcome::new().attribute("queue_id", name).attribute("href", href))
}

#[resource]
impl Resource for Queue {
    const NAME: &str = "OS::Zaqar::Queue";
    const NAMED_BY: &str = "name";
    const HOLDS_DATA: bool = true;
    const CAPABILITIES: &[Capability] = &[
        QUEUE.manage(),
        QUEUE.allow_list(),
        QUEUE.allow("PATCH", "/{own:queue}").headers(&["Content-Type"]),
    ];
    type Attributes = QueueAttributes;

    fn create(&self) -> Result<Outcome> {
        let name = self.name.clone().filter(|it| !it.is_empty()).unwrap_or_else(generated_name);
        if metadata(&name)?.is_some() && QUEUE.owned().is_empty() {
            return Err(Error::invalid(format!(
                "a queue named {name} exists already: use it with external_id"
            )));
        }
        let request = QUEUE.at(&name).request(Method::Put, "").json(&self.metadata.to_value());
        QUEUE.create_with(&cloud::marker(MARKER_KEY), &request)?;
        context::set_physical_id(&name).and_then(|()| outcome(&name))
    }

    fn effects(&self, _: &Plan) -> Result<Effects> {
        Ok(Effects::contained().changing(&["show"]))
    }

    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        let name = if held { context::physical_id() } else { draft.known("name")? };
        let claim = |name| Claim::new(format!("zaqar:queue:{name};"), "").whole().fixed();
        Ok(Vec::from_iter(name.filter(|name| !name.is_empty()).map(claim)))
    }

    fn update(&self, old: &Self) -> Result<Outcome> {
        let queue = QUEUE.physical()?;
        let live = metadata(queue.id())?.unwrap_or_default();
        let path = |key: &str| format!("/metadata/{}", key.replace('~', "~0").replace('/', "~1"));
        let is_own = |key: &&String| !key.starts_with('_') || old.metadata.contains_key(*key);
        let gone = Vec::from_iter(
            live.keys().filter(is_own).filter(|it| !self.metadata.contains_key(*it)),
        );
        let removed = gone.iter().map(|key| json!({"op": "remove", "path": path(key)}));
        let changed = self.metadata.iter().filter(|(key, value)| live.get(*key) != Some(value));
        let set =
            changed.map(|(key, value)| json!({"op": "add", "path": path(key), "value": value}));
        let patch = Value::from_iter(removed.chain(set));
        if !patch.items("").is_empty() {
            let request =
                queue.request(Method::Patch, "").header("Content-Type", PATCH).json(&patch);
            request.ensure(|| Ok(metadata(queue.id())?.unwrap_or_default() != live))?;
        }
        outcome(queue.id())
    }

    fn observe(&self) -> Result<Observation> {
        let Some(mut live) = metadata(QUEUE.physical()?.id())? else {
            return Ok(Observation::gone());
        };
        live.retain(|key, _| !key.starts_with('_') || self.metadata.contains_key(key));
        let seen = Observation::present();
        Ok(if live == self.metadata { seen } else { seen.property("metadata", live) })
    }

    fn attribute(&self, _: &str) -> Result<Value> {
        Ok(json!({"metadata": metadata(QUEUE.physical()?.id())?}))
    }

    /// Heat makes a queue only if it has metadata, and leaves any other to its first message.
    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        match metadata(&existing.id)? {
            None if existing.external => {
                Err(Error::not_found(format!("no queue is named {}", existing.id)))
            }
            None => {
                Self { name: Some(existing.id.clone()), metadata: self.metadata.clone() }.create()
            }
            Some(_) => {
                if !existing.external {
                    QUEUE.at(&existing.id).claim()?;
                }
                context::set_physical_id(&existing.id).and_then(|()| outcome(&existing.id))
            }
        }
    }

    fn delete(&self) -> Result<()> {
        QUEUE.delete_owned()
    }
}
