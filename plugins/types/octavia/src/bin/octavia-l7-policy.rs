//! `OS::Octavia::L7Policy`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use cresset_sdk::rest::references;
use octavia_types::{L7_POLICY, LISTENER, POOL};

/// Each action that sends a request on, with the property that says where to.
const TARGETS: [(&str, &str); 2] =
    [("REDIRECT_TO_POOL", "redirect_pool"), ("REDIRECT_TO_URL", "redirect_url")];

/// Octavia numbers a listener's policies without gaps. So each keeps its template's number in a
/// tag that starts so, and is put in its place among the others by that.
const RANK: &str = "position:";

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
    /// The listener tries its policies from the lowest number. Default: after all that have one.
    #[property(range(min = 1), update_allowed, local)]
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

fn in_order(listener: &str) -> Result<Vec<Value>> {
    let mut all = L7_POLICY.list(&[("listener_id", listener)])?;
    all.sort_by_key(|policy| policy["position"].as_u64());
    Ok(all)
}

fn tagged_rank(policy: &Value) -> Option<f64> {
    policy.items("tags").iter().find_map(|tag| tag.text("").strip_prefix(RANK)?.parse().ok())
}

impl L7Policy {
    fn rank(&self) -> f64 {
        self.position.unwrap_or(f64::INFINITY)
    }

    /// No other policy may move between the look at the list and the change.
    fn lock(&self) -> Result<cloud::Lock> {
        cloud::lock(
            "load-balancer",
            &format!("policies of {}", references::find(&LISTENER, &self.listener)?),
        )
    }

    /// Puts the policy with this id, if it has one yet, after those with a lower number.
    fn place(&self, fields: &mut Fields, id: &str) -> Result<()> {
        let mut others = in_order(&references::find(&LISTENER, &self.listener)?)?;
        let own = others.iter().position(|it| it["id"] == id).map(|at| (at, others.remove(at)));
        // One that somebody else has made gives way to a number that is its place.
        let ranks = Vec::from_iter(
            others.iter().map(|it| tagged_rank(it).or(it["position"].as_f64().map(|at| at + 0.5))),
        );
        let first = ranks.iter().rposition(|rank| *rank < Some(self.rank())).map_or(0, |at| at + 1);
        let last = ranks
            .iter()
            .position(|rank| *rank > Some(self.rank()))
            .unwrap_or(ranks.len())
            .max(first);
        let (now, body) = own.unwrap_or((last, Value::Null));
        fields.send("position", now.clamp(first, last) + 1);
        let kept = body
            .items("tags")
            .iter()
            .filter(|tag| !tag.text("").starts_with(RANK) && !cloud::is_marker(tag.text("")));
        fields.send(
            "tags",
            Value::from_iter(kept.cloned().chain([format!("{RANK}{}", self.rank()).into()])),
        );
        Ok(())
    }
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

    fn create(&self) -> Result<Outcome> {
        let _alone = self.lock()?;
        rest::create(self)
    }

    fn update(&self, old: &Self) -> Result<Outcome> {
        let _alone = self.lock()?;
        rest::update(self, old)
    }

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        self.place(fields, "")
    }

    fn updating(&self, _: &Self, fields: &mut Fields) -> Result<()> {
        self.place(fields, L7_POLICY.physical()?.id())
    }

    fn observing(&self, drift: &mut Drift) -> Result<()> {
        let all = in_order(drift.body.text("listener_id"))?;
        let tagged = Vec::from_iter(
            all.iter().filter_map(|it| Some((it["id"] == drift.body["id"], tagged_rank(it)?))),
        );
        let Some(at) = tagged.iter().position(|(is_own, _)| *is_own).filter(|_| drift.is_own())
        else {
            return Ok(());
        };
        let is_in_place = |(index, (_, rank)): (usize, &(bool, f64))| {
            if index < at { *rank <= self.rank() } else { *rank >= self.rank() }
        };
        if !tagged.iter().enumerate().all(is_in_place) {
            drift.report("position", drift.body["position"].clone());
        }
        Ok(())
    }
}
