//! `OS::Neutron::Trunk`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use cresset_sdk::rest::references;
use neutron::{PORT, TRUNK};

/// Lets one port of a server carry other ports, each as a VLAN.
#[derive(Properties)]
struct Trunk {
    /// The name or id of the port that carries the others.
    #[property(immutable, refers = PORT, field = "port_id")]
    port: String,
    /// The others.
    #[property(update_allowed, local)]
    sub_ports: Vec<SubPort>,
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(update_allowed, generated)]
    name: Option<String>,
    /// What it is for.
    #[property(update_allowed, unset = "")]
    description: Option<String>,
    /// Whether its ports can be changed. Default: true.
    #[property(update_allowed, unset = true)]
    admin_state_up: Option<bool>,
}

/// One of them.
#[derive(Properties)]
struct SubPort {
    /// Its name or id.
    #[property(custom = "neutron.port")]
    port: String,
    /// How it is told apart.
    #[property(one_of = ["vlan"])]
    segmentation_type: String,
    /// The number of its VLAN.
    #[property(range(min = 1, max = 4094))]
    segmentation_id: i64,
}

#[derive(Attributes)]
struct TrunkAttributes {
    /// The id of the port that carries the others. A server that takes this waits for the trunk.
    port_id: String,
    /// All that Neutron says of it.
    #[attribute(live, from = "")]
    show: Object,
}

fn key(port: &str) -> String {
    format!("neutron:sub-port:{port}")
}

impl Trunk {
    /// Its sub-ports, as Neutron shows them.
    fn wanted(&self, id_of: impl Fn(&Kind, &str) -> Result<String>) -> Result<Vec<Value>> {
        let one = |it: &SubPort| {
            Ok(
                json!({"port_id": id_of(&PORT, &it.port)?, "segmentation_type": it.segmentation_type, "segmentation_id": it.segmentation_id}),
            )
        };
        self.sub_ports.iter().map(one).collect()
    }

    /// Gives it these sub-ports. Neutron changes none while the trunk is disabled.
    fn carry(&self, wanted: &[Value]) -> Result<()> {
        let trunk = TRUNK.physical()?;
        let body = trunk.read()?;
        let without = |all: &[Value], others: &[Value]| {
            Vec::from_iter(all.iter().filter(|it| !others.contains(it)).cloned())
        };
        let live = body.items("sub_ports");
        let steps = [
            ("/remove_subports", without(live, wanted), false),
            ("/add_subports", without(wanted, live), true),
        ];
        let is_locked =
            body["admin_state_up"] == false && steps.iter().any(|(_, ports, _)| !ports.is_empty());
        if is_locked {
            trunk.update(json!({"admin_state_up": true}))?;
        }
        for (path, ports, is_in) in steps.into_iter().filter(|(_, ports, _)| !ports.is_empty()) {
            let is_done = || {
                Ok(trunk.read()?.items("sub_ports").iter().any(|it| ports.contains(it)) == is_in)
            };
            trunk.request(Method::Put, path).json(&json!({"sub_ports": ports})).ensure(is_done)?;
        }
        if is_locked && self.admin_state_up == Some(false) {
            trunk.update(json!({"admin_state_up": false}))?;
        }
        Ok(())
    }
}

#[resource]
impl Rest for Trunk {
    const NAME: &str = "OS::Neutron::Trunk";
    const KIND: Kind = TRUNK;
    const CAPABILITIES: &[Capability] = &[
        TRUNK.allow("PUT", "/{own:trunk}/add_subports"),
        TRUNK.allow("PUT", "/{own:trunk}/remove_subports"),
    ];
    type Attributes = TrunkAttributes;

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        fields.send("sub_ports", self.wanted(references::find)?);
        Ok(())
    }

    /// A port is in one trunk at most, so it may have to leave another first.
    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        let mut claims = rest::claims::<Self>(draft, held)?;
        for item in draft.items("sub_ports") {
            let claim = |id: String| Claim::new(key(&id), context::resource_id()).on(&id);
            claims.extend(references::at(&PORT, draft, &format!("{item}/port"))?.map(claim));
        }
        Ok(claims)
    }

    fn prepare_replace(&self) -> Result<()> {
        let stays = |it: &Value| !claims::at_stake().contains(&key(it.text("port_id")));
        let live = TRUNK.physical()?.read()?;
        self.carry(&Vec::from_iter(live.items("sub_ports").iter().filter(|it| stays(it)).cloned()))
    }

    fn undo_replace(&self) -> Result<()> {
        self.carry(&self.wanted(references::find)?)
    }

    fn updating(&self, _: &Self, fields: &mut Fields) -> Result<()> {
        let is_due = fields.get("sub_ports").is_some() || !claims::yielded().is_empty();
        if is_due { self.undo_replace() } else { Ok(()) }
    }

    fn observing(&self, drift: &mut Drift) -> Result<()> {
        if drift.is_own() {
            let wanted = self
                .wanted(|kind, name| references::id(kind, name).map(Option::unwrap_or_default))?;
            let shown = |it: &Value| json!({"port": it["port_id"], "segmentation_type": it["segmentation_type"], "segmentation_id": it["segmentation_id"]});
            let live = Value::from_iter(drift.body.items("sub_ports").iter().map(shown));
            drift.compare_with("sub_ports", &live, &wanted.iter().map(shown).collect());
        }
        Ok(())
    }
}
