//! `OS::Neutron::SubnetPool`.

#![cfg_attr(not(test), no_main)]

use std::collections::BTreeSet;

use cresset_sdk::prelude::*;
use neutron::range::Range;
use neutron::{ADDRESS_SCOPE, SUBNET_POOL};

/// Ranges of addresses that subnets are cut from.
#[derive(Properties)]
struct SubnetPool {
    /// The ranges. Taking any address out replaces the pool.
    #[property(required, items(custom = "net_cidr"), length(min = 1), update_allowed, unwatched)]
    prefixes: Vec<String>,
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(update_allowed, generated)]
    name: Option<String>,
    /// The name or id of its address scope.
    #[property(update_allowed, refers = ADDRESS_SCOPE, field = "address_scope_id")]
    address_scope: Option<String>,
    /// The shortest prefix of a subnet. Default: 8, or 64 for IPv6.
    #[property(range(min = 0), update_allowed)]
    min_prefixlen: Option<i64>,
    /// The longest. Default: 32, or 128 for IPv6.
    #[property(range(min = 0), update_allowed)]
    max_prefixlen: Option<i64>,
    /// That of a subnet which names none. Default: the shortest.
    #[property(range(min = 0), update_allowed, unwatched)]
    default_prefixlen: Option<i64>,
    /// The most addresses for one project, or for IPv6 the most /64 ranges. Default: no limit.
    #[property(range(min = 0), update_allowed)]
    default_quota: Option<i64>,
    /// Whether it is the cloud's default pool. For administrators only.
    #[property(default = false, update_allowed)]
    is_default: bool,
    /// Whether every project may use it. Usually for administrators only.
    #[property(default = false)]
    shared: bool,
    /// Its tags.
    #[property(update_allowed)]
    tags: Vec<String>,
    /// The id of the project that is to own it. For administrators only.
    #[property(owner)]
    tenant_id: Option<String>,
}

#[derive(Attributes)]
struct SubnetPoolAttributes {
    /// All that Neutron says of it.
    #[attribute(live, from = "")]
    show: Object,
}

/// Whether some ranges have every address of others, perhaps in pieces.
fn covers(outer: &[String], inner: &[String]) -> bool {
    fn has(outer: &[String], bits: &str) -> bool {
        outer.iter().any(|it| bits.starts_with(it))
            || (outer.iter().any(|it| it.starts_with(bits))
                && ["0", "1"].iter().all(|bit| has(outer, &[bits, bit].concat())))
    }
    let bits = |ranges: &[String]| {
        Vec::from_iter(ranges.iter().filter_map(|it| Some(Range::parse(it)?.bits())))
    };
    let outer = bits(outer);
    bits(inner).iter().all(|it| has(&outer, it))
}

#[resource]
impl Rest for SubnetPool {
    const NAME: &str = "OS::Neutron::SubnetPool";
    const KIND: Kind = SUBNET_POOL;
    type Attributes = SubnetPoolAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        let lengths = ["min_prefixlen", "default_prefixlen", "max_prefixlen"]
            .map(|name| draft.get(name).as_u64());
        match lengths.into_iter().flatten().is_sorted() {
            true => Ok(()),
            false => Err(Error::invalid(
                "min_prefixlen, default_prefixlen and max_prefixlen must not fall in that order",
            )),
        }
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let (verdict, new) = (rest::plan(self, plan)?, plan.new.known::<Vec<String>>("prefixes")?);
        if new.is_none_or(|new| covers(&new, &self.prefixes)) || context::is_rolling_back() {
            return Ok(verdict);
        }
        let reason = "Neutron takes no addresses out of a pool";
        Ok(verdict.or_worse(Verdict::new(Change::Replace).property("prefixes").reason(reason)))
    }

    fn effects(&self, plan: &Plan) -> Result<Effects> {
        let effects = rest::effects::<Self>(plan);
        Ok(if plan.changes("prefixes") {
            effects.irreversible("a pool's ranges cannot shrink")
        } else {
            effects
        })
    }

    fn updating(&self, _: &Self, fields: &mut Fields) -> Result<()> {
        // A rollback may have left the pool with more than the template gives.
        if fields.take("prefixes").is_some() {
            let live: Vec<String> = SUBNET_POOL.physical()?.read()?.read("prefixes")?;
            let all = BTreeSet::from_iter(live.into_iter().chain(self.prefixes.clone()));
            fields.set("prefixes", Value::from_iter(all));
        }
        let is_v4 =
            self.prefixes.first().and_then(|it| Range::parse(it)).is_some_and(|it| it.is_v4());
        let least = self.min_prefixlen.unwrap_or(if is_v4 { 8 } else { 64 });
        if fields.get("min_prefixlen").or(fields.get("default_prefixlen")).is_some() {
            fields.set("min_prefixlen", least);
            fields.set("default_prefixlen", self.default_prefixlen.unwrap_or(least));
        }
        fields.when_removed("max_prefixlen", if is_v4 { 32 } else { 128 });
        fields.when_removed("default_quota", 0);
        Ok(())
    }

    fn observing(&self, drift: &mut Drift) -> Result<()> {
        drift.given(&["default_prefixlen"]);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn two_halves_cover_a_range_and_one_does_not() {
        let covers = |outer: &[&str]| {
            super::covers(
                &Vec::from_iter(outer.iter().map(|it| (*it).to_owned())),
                &["10.0.0.0/16".to_owned()],
            )
        };
        assert!(covers(&["10.0.0.0/17", "10.0.128.0/17"]) && covers(&["10.0.0.0/8"]));
        assert!(!covers(&["10.0.0.0/17", "10.1.0.0/16"]));
    }
}
