//! `OS::Zun::Container`.

#![cfg_attr(not(test), no_main)]

mod networks;

use cresset_sdk::prelude::*;
use neutron::given;
use python::as_texts;

use self::networks::{CONTAINER, Nic};

/// A container.
#[derive(Properties)]
struct Container {
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(update_allowed, generated)]
    name: Option<String>,
    /// The name of its image.
    image: String,
    /// Where that is kept.
    #[property(one_of = ["docker", "glance"])]
    image_driver: Option<String>,
    /// When the image is fetched anew.
    #[property(one_of = ["ifnotpresent", "always", "never"])]
    image_pull_policy: Option<String>,
    /// What it runs, split as a shell would.
    #[property(local)]
    command: Option<String>,
    /// The folder that it starts in.
    workdir: Option<String>,
    /// Its environment variables.
    environment: Object,
    /// Its labels.
    labels: Object,
    /// Its host name.
    hostname: Option<String>,
    /// How many processors it may use.
    #[property(update_allowed)]
    cpu: Option<f64>,
    /// How much memory it may use, in MiB.
    #[property(update_allowed)]
    memory: Option<i64>,
    /// Keeps its standard input open.
    interactive: Option<bool>,
    /// Gives it a terminal. Default: as `interactive`.
    tty: Option<bool>,
    /// `no`, `always`, `unless-stopped`, `on-failure` or `on-failure:COUNT`.
    #[property(local)]
    restart_policy: Option<String>,
    /// Hints for Zun's scheduler.
    hints: Object,
    /// The names or ids of its security groups.
    #[property(default = [], type = "list")]
    security_groups: Vec<Value>,
    /// Its volumes.
    #[property(local)]
    mounts: Vec<Mount>,
    /// Its networks. With none, Zun chooses one, and an update leaves them as they are.
    #[property(update_allowed, local)]
    networks: Vec<Nic>,
}

/// One of them.
#[derive(Properties)]
struct Mount {
    /// Where it is mounted.
    mount_path: String,
    /// The id of a volume. Give this or `volume_size`.
    #[property(custom = "cinder.volume")]
    volume_id: Option<String>,
    /// The size, in GiB, of a new volume that goes with the container.
    volume_size: Option<i64>,
}

#[derive(Attributes)]
struct ContainerAttributes {
    /// Its name.
    name: String,
    /// Its addresses, under the id and under the name of each network.
    #[attribute(live)]
    addresses: Object,
    /// All that Zun says of it.
    #[attribute(live, from = "")]
    show: Object,
}

fn words(command: &str) -> Result<Vec<String>> {
    shlex::split(command).ok_or_else(|| Error::invalid("command: a quotation is not closed"))
}

fn restart_policy(text: &str) -> Result<Value> {
    let (name, count) = match text.split_once(':') {
        None if text.is_empty() => return Ok(Value::Null),
        None if ["no", "always", "unless-stopped", "on-failure"].contains(&text) => (text, 0),
        Some((name @ "on-failure", "")) => (name, 0),
        Some((name @ "on-failure", count)) if let Ok(count) = count.parse::<u32>() => (name, count),
        _ => {
            return Err(Error::invalid(
                "restart_policy: give no, always, unless-stopped, on-failure or on-failure:COUNT",
            ));
        }
    };
    Ok(json!({"Name": name, "MaximumRetryCount": count.to_string()}))
}

#[resource]
impl Rest for Container {
    const NAME: &str = "OS::Zun::Container";
    const KIND: Kind = CONTAINER;
    const HOLDS_DATA: bool = true;
    const CAPABILITIES: &[Capability] = &[networks::CAPABILITIES];
    type Attributes = ContainerAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        words(draft.get("command").text(""))?;
        restart_policy(draft.get("restart_policy").text(""))?;
        for mount in draft.items("mounts").iter().filter(|it| !draft.get(it).is_null()) {
            draft.exactly_one(&[&format!("{mount}/volume_id"), &format!("{mount}/volume_size")])?;
        }
        networks::validate(draft)
    }

    fn order(_: &Draft) -> Result<Ordering> {
        let mut ordering = Ordering::new();
        ordering.follow(neutron::order::ANY_SUBNET);
        Ok(ordering)
    }

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        let mount = |it: &Mount| {
            json!({"destination": it.mount_path, "source": given(&it.volume_id), "size": it.volume_size}).without_nulls()
        };
        let own = json!({
            "command": given(&self.command).map(words).transpose()?,
            "restart_policy": restart_policy(given(&self.restart_policy).unwrap_or_default())?,
            "tty": self.tty.or(self.interactive),
            "environment": as_texts(&self.environment),
            "labels": as_texts(&self.labels),
            "hints": as_texts(&self.hints),
            "mounts": Value::from_iter(self.mounts.iter().map(mount)),
            "nets": self.networks.iter().map(Nic::body).collect::<Result<Value>>()?,
        });
        Object::from_value(&own.without_nulls())?
            .into_iter()
            .for_each(|(it, value)| fields.send(&it, value));
        Ok(())
    }

    /// One that runs to its end has done its work, unless it was meant to wait for input.
    fn created(&self, container: &Handle) -> Result<()> {
        let body = container.read()?;
        let has_left = self.interactive == Some(true) && body["status"] == "Stopped";
        if has_left { Err(container.failure(&body)) } else { Ok(()) }
    }

    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        let volumes =
            draft.get("mounts").items("").iter().filter_map(|it| it["volume_id"].as_str());
        let holder = neutron::claims::holder();
        let claim =
            |id: &str| Claim::new(format!("cinder:attachment:{id}"), &*holder).on(id).fixed();
        Ok(volumes
            .filter(|id| !id.is_empty())
            .map(claim)
            .chain(networks::claims(draft, held)?)
            .collect())
    }

    fn effects(&self, plan: &Plan) -> Result<Effects> {
        let changing = [("name", "name"), ("networks", "addresses")]
            .into_iter()
            .filter(|it| plan.changes(it.0));
        Ok(Effects::contained().changing(&Vec::from_iter(changing.map(|it| it.1).chain(["show"]))))
    }

    fn updating(&self, _: &Self, _: &mut Fields) -> Result<()> {
        networks::settle(&self.networks)
    }

    fn observing(&self, drift: &mut Drift) -> Result<()> {
        networks::compare(&self.networks, drift)
    }

    fn prepare_replace(&self) -> Result<()> {
        networks::make_way()
    }

    fn undo_replace(&self) -> Result<()> {
        networks::settle(&self.networks)
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        if name == "addresses" { networks::addresses() } else { rest::attribute::<Self>(name) }
    }
}
