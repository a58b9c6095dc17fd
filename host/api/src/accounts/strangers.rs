//! Shields Keystone from tokens that it has never vouched for.
//!
//! Only Keystone can tell a new token from a bad one, and many clients may share an address, so
//! no token is refused for its address. Instead the answers to bad ones come late, which slows the
//! client that sent them and no other. Only if that does not help, because the client hangs up or
//! has hundreds of connections, do all of the address's new tokens wait their turn. Even then
//! those that claim different projects take turns, so one client's backlog is not another's.

use std::net::{IpAddr, Ipv6Addr};
use std::time::Duration;

use crate::queues::Queues;
use crate::rate::RateLimit;

/// Refusals to one address: a second, and at once.
const REFUSALS: (u32, u32) = (20, 100);

/// The same for all addresses together.
const ALL_REFUSALS: (u32, u32) = (100, 500);

/// The longest that a refusal is held back.
const LONGEST_HOLD: Duration = Duration::from_secs(20);

/// One address's checks that do not end in a valid token: a second, and at once.
const CHECKS: (u32, u32) = (50, 500);

pub(super) struct Strangers {
    refusals: RateLimit,
    all_refusals: RateLimit,
    checks: RateLimit,
    claims: Queues,
    turns: Queues,
}

/// What a client is counted under. One IPv6 host can use every address of its network.
pub(super) fn source(client: Option<IpAddr>) -> String {
    match client.map(|address| address.to_canonical()) {
        Some(IpAddr::V6(address)) => Ipv6Addr::from(address.to_bits() >> 64 << 64).to_string(),
        Some(IpAddr::V4(address)) => address.to_string(),
        None => String::new(),
    }
}

impl Strangers {
    pub fn new() -> Self {
        let limit = |(per_second, burst)| RateLimit::new(per_second, burst);
        Self {
            refusals: limit(REFUSALS),
            all_refusals: limit(ALL_REFUSALS),
            checks: limit(CHECKS),
            claims: Queues::new(1),
            turns: Queues::new(1),
        }
    }

    /// Waits until a source may have a token checked. A client that leaves gives up its place.
    /// `claim` is the project that the request's URL names.
    pub async fn before_check(&self, source: &str, claim: &str) {
        let _first_of_its_claim = self.claims.wait(&format!("{source} {claim}")).await;
        let _turn = self.turns.wait(source).await;
        self.checks.wait(source).await;
    }

    /// The token was valid, so its check does not count.
    pub fn vouched_for(&self, source: &str) {
        self.checks.give_back(source);
    }

    /// The token was bad. Gives how long to keep its sender waiting.
    pub fn refused(&self, source: &str) -> Duration {
        self.refusals.borrow(source, LONGEST_HOLD).max(self.all_refusals.borrow("", LONGEST_HOLD))
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use futures::FutureExt as _;
    use futures::future::join_all;

    use super::*;

    /// Far more than any bucket gains while a test runs.
    const FLOOD: usize = 100_000;

    #[tokio::test]
    async fn only_checks_that_fail_make_an_address_wait_and_only_that_address() {
        let strangers = Strangers::new();
        let is_let_in =
            |source| tokio::task::unconstrained(strangers.before_check(source, "p")).now_or_never();
        for _ in 0..2 * CHECKS.1 {
            assert!(is_let_in("shared").is_some());
            strangers.vouched_for("shared");
        }
        assert!((0..FLOOD).any(|_| is_let_in("shared").is_none()));
        assert!(is_let_in("another").is_some());
    }

    #[tokio::test]
    async fn a_token_does_not_wait_for_the_backlog_that_claims_another_project() {
        let strangers = Strangers::new();
        let (closed, order) = (strangers.turns.wait("shared").await, RefCell::new(Vec::new()));
        let ask = async |claim| {
            strangers.before_check("shared", claim).await;
            order.borrow_mut().push(claim);
        };
        let all = join_all(["bad", "bad", "bad", "bad", "good"].map(ask));
        futures::future::join(all, async { drop(closed) }).await;
        assert_eq!(order.into_inner(), ["bad", "good", "bad", "bad", "bad"]);
    }

    #[test]
    fn a_flood_of_refusals_is_slowed_even_if_it_comes_from_many_addresses() {
        let strangers = Strangers::new();
        assert_eq!(strangers.refused("first"), Duration::ZERO);
        assert!((0..FLOOD).any(|number| strangers.refused(&number.to_string()) == LONGEST_HOLD));
    }

    #[test]
    fn an_ipv6_network_is_one_source() {
        let of = |address: &str| source(address.parse().ok());
        assert_eq!(of("2001:db8::1"), of("2001:db8::2"));
        assert_ne!(of("2001:db8::1"), of("2001:db8:0:1::1"));
        assert_ne!(of("::ffff:192.0.2.1"), of("::ffff:192.0.2.2"));
    }
}
