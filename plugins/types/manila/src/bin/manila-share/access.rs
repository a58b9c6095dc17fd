//! A share's access rules.

use cresset_sdk::prelude::*;
use cresset_sdk::rest::satisfies;
use manila_types::{SERVICE, SHARE, WITH_RULES};

pub const CAPABILITIES: Capability = Capability::all(&[
    Capability::route(SERVICE, "GET", "/share-access-rules"),
    SHARE.allow("POST", "/{own:share}/action").actions(&["allow_access", "deny_access"]),
]);

/// Who may mount a share.
#[derive(Properties)]
pub struct Rule {
    /// What they are known by.
    #[property(one_of = ["ip", "user", "cert", "cephx"])]
    access_type: String,
    /// Their address or range, their name, or their certificate's common name.
    access_to: String,
    /// Whether they may only read. Default: `rw`.
    #[property(one_of = ["ro", "rw"])]
    access_level: Option<String>,
}

impl Rule {
    fn is_for_the_same_as(&self, live: &Value) -> bool {
        live["access_type"] == self.access_type
            && satisfies(&live["access_to"], &self.access_to.as_str().into())
    }

    /// One that could not be applied is as good as none.
    fn is_met_by(&self, live: &Value) -> bool {
        let level = self.access_level.as_deref().unwrap_or("rw");
        self.is_for_the_same_as(live) && live["access_level"] == level && live["state"] != "error"
    }
}

fn list(share: &str) -> Result<Vec<Value>> {
    let request =
        Request::new(SERVICE, Method::Get, "/share-access-rules").microversion(WITH_RULES);
    Ok(request.query("share_id", share).call()?.items("access_list").to_vec())
}

/// The rules, once none is being applied or taken away.
fn at_rest(share: &Handle) -> Result<Vec<Value>> {
    let mut attempt = 0;
    loop {
        let all = list(share.id())?;
        if all.iter().all(|rule| matches!(rule.text("state"), "active" | "error")) {
            return Ok(all);
        }
        if attempt == 0 {
            context::progress(&format!("waiting for the access rules of {share}"));
        }
        cloud::pause(attempt)?;
        attempt += 1;
    }
}

fn deny(share: &Handle, rule: &Value) -> Result<()> {
    let request =
        share.action("deny_access", json!({"access_id": rule["id"]})).microversion(WITH_RULES);
    let is_leaving = |it: &Value| it["id"] != rule["id"] || it.text("state").contains("deny");
    request
        .ensure(|| Ok(list(share.id())?.iter().all(is_leaving)))
        .unless(ErrorKind::NotFound)
        .map(drop)
}

/// Gives a share these rules and no others. New clients are let in before old ones are shut out.
pub fn apply(share: &Handle, wanted: &[Rule]) -> Result<()> {
    let is_wanted = |live: &Value| wanted.iter().any(|rule| rule.is_met_by(live));
    let (mut kept, stale): (Vec<_>, Vec<_>) = at_rest(share)?.into_iter().partition(is_wanted);
    // Manila holds one rule for each client.
    let (in_the_way, leaving): (Vec<_>, Vec<_>) =
        stale.iter().partition(|live| wanted.iter().any(|rule| rule.is_for_the_same_as(live)));
    if !in_the_way.is_empty() {
        in_the_way.into_iter().try_for_each(|rule| deny(share, rule))?;
        at_rest(share)?;
    }
    for rule in wanted {
        if !kept.iter().any(|live| rule.is_for_the_same_as(live)) {
            let request = share.action("allow_access", rule.to_value()).microversion(WITH_RULES);
            request.ensure(|| {
                Ok(list(share.id())?.iter().any(|live| rule.is_for_the_same_as(live)))
            })?;
            kept.push(rule.to_value());
        }
    }
    leaving.into_iter().try_for_each(|rule| deny(share, rule))?;
    match at_rest(share)?.iter().find(|live| live["state"] == "error") {
        Some(rule) => Err(Error::failed(format!(
            "Manila could not change the access of {}",
            rule.text("access_to")
        ))),
        None => Ok(()),
    }
}

/// The share's rules, if they are not these.
pub fn drift(share: &str, wanted: &[Rule]) -> Result<Option<Value>> {
    let live = list(share)?;
    let is_same = wanted.iter().all(|rule| live.iter().any(|live| rule.is_met_by(live)))
        && live.iter().all(|live| wanted.iter().any(|rule| rule.is_met_by(live)));
    let working = live.iter().filter(|rule| rule["state"] != "error");
    let shown = working.map(|rule| Ok(Rule::from_value(rule)?.to_value()));
    (!is_same).then(|| shown.collect()).transpose()
}
