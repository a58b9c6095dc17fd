//! `OS::Octavia::L7Policy`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use octavia_types::{L7_POLICY, LISTENER, POOL};

/// Each action that sends a request on, with the property that says where to.
const TARGETS: [(&str, &str); 2] =
    [("REDIRECT_TO_POOL", "redirect_pool"), ("REDIRECT_TO_URL", "redirect_url")];

/// A policy waits for those at up to so many positions before its own.
const MOST_AHEAD: u64 = 1_000;

/// What a listener does with a request that matches all of the policy's rules.
#[derive(Properties)]
struct L7Policy {
    /// The name or id of the listener.
    #[property(refers = LISTENER, field = "listener_id")]
    listener: String,
    /// What happens to the request.
    #[property(update_allowed, one_of = ["REJECT", "REDIRECT_TO_POOL", "REDIRECT_TO_URL"])]
    action: String,
    /// For `REDIRECT_TO_POOL`: the name or id of the pool.
    #[property(refers = POOL, field = "redirect_pool_id", update_allowed)]
    redirect_pool: Option<String>,
    /// For `REDIRECT_TO_URL`: the URL.
    #[property(update_allowed, unset = null)]
    redirect_url: Option<String>,
    /// Its place among the listener's policies, from 1. Default: the last. Octavia closes any
    /// gaps, so a check does not compare it.
    #[property(range(min = 1), update_allowed, unwatched, unset = 2147483647)]
    position: Option<f64>,
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(update_allowed, generated)]
    name: Option<String>,
    /// What it is for.
    #[property(update_allowed, unset = "")]
    description: Option<String>,
    /// Whether it applies.
    #[property(default = true, update_allowed)]
    admin_state_up: bool,
}

#[derive(Attributes)]
struct PolicyAttributes {
    /// Its rules, each as a map with an `id`.
    #[attribute(live)]
    rules: Vec<Value>,
    /// All that Octavia says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for L7Policy {
    const NAME: &str = "OS::Octavia::L7Policy";
    const KIND: Kind = L7_POLICY;
    type Attributes = PolicyAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        let Some(chosen) = draft.get("action").as_str() else { return Ok(()) };
        match TARGETS.iter().find(|(action, target)| draft.is_given(target) != (*action == chosen))
        {
            Some((action, target)) => {
                Err(Error::invalid(format!("{target:?} goes with {action}, and only with that")))
            }
            None => Ok(()),
        }
    }

    /// A position past the end is the end, so policies that are made in any order would end up in that.
    fn order(draft: &Draft) -> Result<Ordering> {
        let mut ordering = Ordering::new();
        let listener = draft.sibling("listener").unwrap_or(draft.get("listener").text(""));
        let label = |position: u64| format!("octavia:l7policy:{listener}:{position}");
        let numbered = format!("octavia:l7policy:{listener}");
        match draft.get("position").as_f64().map(|position| position as u64) {
            Some(position) => {
                ordering.provide(label(position));
                ordering.provide(numbered);
                (position.saturating_sub(MOST_AHEAD)..position)
                    .for_each(|it| ordering.follow(label(it)));
            }
            None => ordering.follow(numbered),
        }
        Ok(ordering)
    }

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        self.position.iter().for_each(|position| fields.set("position", *position as u64));
        Ok(())
    }

    fn updating(&self, _: &Self, fields: &mut Fields) -> Result<()> {
        if let Some(position) = self.position.filter(|_| fields.get("position").is_some()) {
            fields.set("position", position as u64);
        }
        Ok(())
    }
}
