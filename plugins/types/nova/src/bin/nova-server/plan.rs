//! What an update takes, under the three update policies.

use cresset_sdk::prelude::*;
use microversions::NOVA;
use nova::catalog::has_flavor;
use nova::{Changes, Server, nics, volumes};
use planning::Edits;

use crate::image::BuiltFrom;
use crate::properties::{FlavorPolicy, ImagePolicy, NovaServer, UserDataPolicy};
use crate::{mappings, same_disks};

pub const CAPABILITIES: Capability = cinder::TYPE.look_up();

pub const WIPES: &str = "the server is rebuilt, which wipes its root disk";

pub fn plan(old: &NovaServer, plan: &Plan) -> Result<Verdict> {
    let edits = edits(plan)?;
    let mut verdict = edits.verdict_or_update::<NovaServer>();
    if verdict.change < Change::Replace {
        let by_policies = by_policies(old, plan, &edits)?;
        verdict = by_policies.into_iter().fold(verdict, |worst, it| it.or_worse(worst));
    }
    if verdict.change >= Change::Replace {
        verdict = around_root_volume(old, plan, nova::clear_the_way(verdict)?)?;
    }
    Ok(verdict)
}

/// Whether an update in place rebuilds the server, or may.
pub fn rebuilds(old: &NovaServer, plan: &Plan) -> Result<bool> {
    let verdicts = by_policies(old, plan, &Edits::of(plan))?;
    Ok(verdicts.iter().any(|verdict| verdict.change == Change::Destructive))
}

/// The edits, without those that ask for what the server has.
fn edits(plan: &Plan) -> Result<Edits> {
    let mut edits = Edits::of(plan);
    edits.ignore("admin_user");
    edits.ignore("reservation_id");
    edits.ignore_if("config_drive", |old, new| Ok((old == true) == (new == true)))?;
    let has = |field: &str, new: &Value| {
        let is_so = |server: Server| server.body().at(field) == new;
        Ok(new.text("").is_empty() || Server::find()?.is_some_and(is_so))
    };
    edits.ignore_if("availability_zone", |_, new| has(nova::ZONE, new))?;
    edits.ignore_if("diskConfig", |_, new| has("OS-DCF:diskConfig", new))?;
    edits.ignore_if("security_groups", |old, new| {
        nics::has_groups(&old.read::<Vec<_>>("")?, &new.read::<Vec<_>>("")?)
    })?;
    same_disks::ignore(&mut edits, &plan.new)?;
    Ok(edits)
}

/// A policy that is not known yet counts as its most drastic value.
fn by_policies(old: &NovaServer, plan: &Plan, edits: &Edits) -> Result<Vec<Verdict>> {
    let unfinished = Changes::unfinished()?;
    let is_open = |name: &str| plan.changes(name) || unfinished.iter().any(|it| it == name);
    let server = if is_open("flavor") || is_open("image") { Server::find()? } else { None };
    let mut verdicts = Vec::new();

    if is_open("flavor") && !already(&server, plan, "flavor", |it, new| has_flavor(it.body(), new))?
    {
        // The policy is about edits, so a resize by hand is put back by another.
        let resizes = plan.new.known("flavor_update_policy")? == Some(FlavorPolicy::Resize);
        verdicts.push(match resizes || !edits.has("flavor") {
            true => because(Change::InPlace, "flavor", "the server is resized, which restarts it"),
            false => replaced_by_policy("flavor"),
        });
    }
    if is_open("user_data") {
        verdicts.extend(match plan.new.known("user_data_update_policy")? {
            Some(UserDataPolicy::Ignore) => None,
            Some(UserDataPolicy::Rebuild) => Some(rebuild_for_user_data(old, plan)?),
            _ => Some(replaced_by_policy("user_data")),
        });
    }
    let runs = |server: &Server, image: &str| BuiltFrom::load()?.runs(server, image);
    if is_open("image") && plan.new.is_given("image") && !already(&server, plan, "image", runs)? {
        verdicts.push(match plan.new.known("image_update_policy")? {
            Some(ImagePolicy::Replace) | None => replaced_by_policy("image"),
            Some(_) => rebuild(old, "image")?,
        });
    }
    Ok(verdicts)
}

/// Whether the server has a property's new value already, perhaps by another name.
fn already(
    server: &Option<Server>,
    plan: &Plan,
    property: &str,
    has: impl Fn(&Server, &str) -> Result<bool>,
) -> Result<bool> {
    match (server, plan.new.get(property).as_str()) {
        (Some(server), Some(new)) => has(server, new),
        _ => Ok(false),
    }
}

fn because(change: Change, property: &str, reason: &str) -> Verdict {
    Verdict::new(change).property(property).reason(reason)
}

fn replaced_by_policy(property: &str) -> Verdict {
    because(Change::Replace, property, &format!("{property}_update_policy is REPLACE"))
}

fn rebuild_for_user_data(old: &NovaServer, plan: &Plan) -> Result<Verdict> {
    let obstacle = if !old.personality.is_empty() {
        "Nova cannot rebuild with both new user data and personality files"
    } else if !plan.new.is_given("image") && old.root_volume_image().is_none() {
        "the server has no image to be rebuilt from"
    } else {
        return rebuild(old, "user_data");
    };
    Ok(because(Change::Refuse, "user_data", obstacle))
}

/// A rebuild for this property's sake, if the cloud's Nova is new enough for it.
fn rebuild(old: &NovaServer, property: &str) -> Result<Verdict> {
    let lack = if old.disks().iter().any(|disk| disk.boot_index == 0) {
        NOVA.lack(nova::REIMAGE, "rebuilding a server that boots from a volume")?
    } else if property == "user_data" {
        NOVA.lack(nova::NEW_USER_DATA, "a rebuild with new user data")?
    } else {
        None
    };
    Ok(match lack {
        Some(lack) => {
            let way_on = format!("set {property}_update_policy to REPLACE to get a new server");
            because(Change::Refuse, property, &format!("{lack}; {way_on}"))
        }
        None => because(Change::Destructive, property, WIPES),
    })
}

/// Only deleting a server frees its root volume, which an older Nova may delete with it.
fn around_root_volume(old: &NovaServer, plan: &Plan, mut verdict: Verdict) -> Result<Verdict> {
    let needed = mappings::known_volumes(&plan.new)?;
    let mut doomed = old.volumes().into_iter().filter(|it| it.is_root && it.goes_with_server);
    if let Some(root) = doomed.find(|root| needed.iter().any(|it| it.id == root.id))
        && !volumes::can_spare()?
        && Server::find()?.is_some()
    {
        verdict.change = Change::Refuse;
        let reason =
            format!("the new server needs volume {}, which would go with the old", root.id);
        verdict = verdict.reason(reason);
    }
    Ok(verdict)
}
