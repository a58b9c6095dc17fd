//! `OS::Manila::Share`.

#![cfg_attr(not(test), no_main)]

mod access;

use cresset_sdk::prelude::*;
use manila_types::{SHARE, SHARE_NETWORK, SHARE_TYPE, SNAPSHOT, as_texts};

/// The statuses in which a share is changing its size.
const RESIZING: &[&str] = &["extending", "shrinking"];

/// A file system that several servers can mount.
#[derive(Properties)]
struct Share {
    /// How it is mounted.
    #[property(field = "share_proto", one_of = ["NFS", "CIFS", "GlusterFS", "HDFS", "CEPHFS"])]
    share_protocol: String,
    /// Its size in GiB. It grows and shrinks in place, but never below what it holds.
    #[property(update_allowed)]
    size: u64,
    /// Its name.
    #[property(update_allowed, unset = null)]
    name: Option<String>,
    /// What it is for.
    #[property(update_allowed, unset = null)]
    description: Option<String>,
    /// Who may mount it.
    #[property(default = [], update_allowed, local)]
    access_rules: Vec<access::Rule>,
    /// Whether every project sees it.
    #[property(default = false, update_allowed)]
    is_public: bool,
    /// Labels for it.
    #[property(update_allowed, unwatched)]
    metadata: Object,
    /// The name or id of its type. Default: the cloud's.
    #[property(refers = SHARE_TYPE)]
    share_type: Option<String>,
    /// The name or id of the share network to serve it on, if its type takes one.
    #[property(refers = SHARE_NETWORK, field = "share_network_id")]
    share_network: Option<String>,
    /// The name or id of a snapshot to fill it from.
    #[property(refers = SNAPSHOT, field = "snapshot_id")]
    snapshot: Option<String>,
}

#[derive(Attributes)]
struct ShareAttributes {
    /// The paths to mount it by.
    export_locations: Vec<Value>,
    /// Its availability zone.
    availability_zone: String,
    /// When it was made.
    created_at: String,
    /// The id of its project.
    project_id: String,
    /// Its status.
    #[attribute(live)]
    status: String,
    /// Its back end, which only an administrator sees.
    #[attribute(live)]
    host: String,
    /// The id of its share server, which only an administrator sees.
    #[attribute(live)]
    share_server_id: String,
    /// All that Manila says of it.
    #[attribute(live, from = "")]
    show: Object,
}

fn export_locations() -> Result<Value> {
    let all =
        SHARE.physical()?.request(Method::Get, "/export_locations").fetch()?.unwrap_or_default();
    Ok(all.items("export_locations").iter().map(|location| location["path"].clone()).collect())
}

fn with_locations(outcome: Outcome) -> Result<Outcome> {
    Ok(outcome.attribute("export_locations", export_locations()?))
}

impl Share {
    fn resize(&self, share: &Handle) -> Result<()> {
        let at_rest = || share.wait_while(RESIZING, &["available"]);
        let size = at_rest()?.read::<u64>("size")?;
        if size == self.size {
            return Ok(());
        }
        let action = if size < self.size { "extend" } else { "shrink" };
        share.action(action, json!({"new_size": self.size})).ensure(|| {
            let body = share.read()?;
            Ok(body["size"] == self.size || body["status"] != "available")
        })?;
        context::progress(&format!("waiting for {share} to {action}"));
        if at_rest()?["size"] != self.size {
            return Err(Error::failed(format!(
                "Manila did not {action} {share}; `openstack share message list` says why"
            )));
        }
        Ok(())
    }

    /// One PUT replaces all the labels, so it must repeat the marker.
    fn label(&self, share: &Handle) -> Result<()> {
        let live: Object = share.read()?.read("metadata")?;
        let mut wanted = as_texts(&self.metadata);
        wanted
            .extend(live.clone().into_iter().filter(|(_, value)| cloud::is_marker(value.text(""))));
        if wanted != live {
            share
                .request(Method::Put, "/metadata")
                .json(&json!({"metadata": wanted}))
                .repeatable()?;
        }
        Ok(())
    }
}

#[resource]
impl Rest for Share {
    const NAME: &str = "OS::Manila::Share";
    const KIND: Kind = SHARE;
    const HOLDS_DATA: bool = true;
    const CAPABILITIES: &[Capability] = &[
        access::CAPABILITIES,
        SHARE.allow("POST", "/{own:share}/action").actions(&["extend", "shrink"]),
        SHARE.allow("PUT", "/{own:share}/metadata"),
        SHARE.allow("GET", "/{own:share|ref}/export_locations"),
    ];
    type Attributes = ShareAttributes;

    fn create(&self) -> Result<Outcome> {
        rest::create(self).and_then(with_locations)
    }

    fn update(&self, old: &Self) -> Result<Outcome> {
        // Servers are built from these paths, and the plan has said that they stay.
        let locations = context::attributes()["export_locations"].take();
        let outcome = rest::update(self, old)?;
        if locations.is_null() {
            with_locations(outcome)
        } else {
            Ok(outcome.attribute("export_locations", locations))
        }
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        rest::import(self, existing).and_then(with_locations)
    }

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        fields.set("metadata", as_texts(&self.metadata));
        Ok(())
    }

    fn created(&self, share: &Handle) -> Result<()> {
        if self.access_rules.is_empty() { Ok(()) } else { access::apply(share, &self.access_rules) }
    }

    /// What it was filled from says nothing of what it holds by now.
    fn planning(&self, changes: &mut Changes) -> Result<()> {
        changes.strike_if("snapshot", |new| new.text("").is_empty());
        Ok(())
    }

    fn updating(&self, _: &Self, fields: &mut Fields) -> Result<()> {
        let share = SHARE.physical()?;
        fields.take("size").map_or(Ok(()), |_| self.resize(&share))?;
        fields.take("metadata").map_or(Ok(()), |_| self.label(&share))?;
        fields
            .take("access_rules")
            .map_or(Ok(()), |_| access::apply(&share, &self.access_rules))?;
        for name in ["name", "description"] {
            fields
                .take(name)
                .into_iter()
                .for_each(|value| fields.send(&format!("display_{name}"), value));
        }
        Ok(())
    }

    fn observing(&self, drift: &mut Drift) -> Result<()> {
        if !drift.is_own() {
            return Ok(());
        }
        if drift.body.read::<Object>("metadata")? != as_texts(&self.metadata) {
            drift.report("metadata", drift.body["metadata"].clone());
        }
        if let Some(live) = access::drift(drift.body.text("id"), &self.access_rules)? {
            drift.report("access_rules", live);
        }
        Ok(())
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        if name == "export_locations" { export_locations() } else { rest::attribute::<Self>(name) }
    }
}
