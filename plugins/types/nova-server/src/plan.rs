//! What an update takes, under the three update policies.

use cresset_sdk::prelude::*;
use nova::catalog::has_flavor;
use nova::{Changes, Server, Source};

use crate::image::BuiltFrom;
use crate::mappings::{NEWER, OLDER};
use crate::properties::{FlavorPolicy, ImagePolicy, NovaServer, UserDataPolicy};

const WIPES: &str = "the server is rebuilt, which wipes its root disk";

pub fn plan(old: &NovaServer, plan: &Plan) -> Result<Verdict> {
    let mut verdict = nova::plan::<NovaServer>(plan, &old.data_volumes())?;
    if verdict.change < Change::Replace {
        verdict = by_policies(old, plan)?.into_iter().fold(verdict, |worst, it| it.or_worse(worst));
    }
    if verdict.change >= Change::Replace {
        verdict = around_fixed_volumes(old, plan, verdict)?;
    }
    Ok(verdict)
}

/// A policy that is not known yet counts as its most drastic value.
fn by_policies(old: &NovaServer, plan: &Plan) -> Result<Vec<Verdict>> {
    let unfinished = Changes::unfinished()?;
    let is_open = |name: &str| plan.changes(name) || unfinished.iter().any(|it| it == name);
    let server = if is_open("flavor") || is_open("image") { Server::find()? } else { None };
    let mut verdicts = Vec::new();

    if is_open("flavor") && !already(&server, plan, "flavor", |it, new| has_flavor(it.body(), new))?
    {
        verdicts.push(match plan.new.known("flavor_update_policy")? {
            Some(FlavorPolicy::Resize) => {
                because(Change::InPlace, "flavor", "the server is resized, which restarts it")
            }
            _ => replaced_by_policy("flavor"),
        });
    }
    if is_open("user_data") {
        verdicts.extend(match plan.new.known("user_data_update_policy")? {
            Some(UserDataPolicy::Ignore) => None,
            Some(UserDataPolicy::Rebuild) => Some(rebuild_for_user_data(old, plan)),
            _ => Some(replaced_by_policy("user_data")),
        });
    }
    let runs = |server: &Server, image: &str| BuiltFrom::load()?.runs(server, image);
    if is_open("image") && plan.new.is_given("image") && !already(&server, plan, "image", runs)? {
        verdicts.push(match plan.new.known("image_update_policy")? {
            Some(ImagePolicy::Replace) | None => replaced_by_policy("image"),
            Some(_) => because(Change::Destructive, "image", WIPES),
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

fn rebuild_for_user_data(old: &NovaServer, plan: &Plan) -> Verdict {
    let obstacle = if !old.personality.is_empty() {
        "Nova cannot rebuild with both new user data and personality files"
    } else if !plan.new.is_given("image") && old.root_volume_image().is_none() {
        "the server has no image to be rebuilt from"
    } else {
        return because(Change::Destructive, "user_data", WIPES);
    };
    because(Change::Refuse, "user_data", obstacle)
}

/// A replacement cannot be handed a root volume, or one that goes with the old server.
fn around_fixed_volumes(old: &NovaServer, plan: &Plan, mut verdict: Verdict) -> Result<Verdict> {
    let mappings = || [OLDER, NEWER].into_iter().flat_map(|list| plan.new.get(list).items(""));
    for disk in old.disks() {
        let Source::Volume(id) = &disk.source else { continue };
        let is_fixed = disk.boot_index == 0 || disk.delete_on_termination;
        let is_needed = mappings().any(|mapping| mapping.text("volume_id") == id);
        if !is_fixed || !is_needed || Server::find()?.is_none() {
            continue;
        }
        if disk.delete_on_termination {
            verdict.change = Change::Refuse;
            let reason = format!("the new server needs volume {id}, which would go with the old");
            return Ok(verdict.reason(reason));
        }
        verdict.change = Change::ReplaceDeleteFirst;
        verdict = verdict.reason(format!("the new server needs the old one's root volume {id}"));
    }
    Ok(verdict)
}
