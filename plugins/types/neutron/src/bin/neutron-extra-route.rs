//! `OS::Neutron::ExtraRoute`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use cresset_sdk::rest::references;
use neutron::{ROUTER, order};
use neutron_types::routes::{self, Route};

/// One static route of a router. If the router had it already, it stays when this is deleted.
#[derive(Properties)]
struct ExtraRoute {
    /// The name or id of the router.
    #[property(custom = "neutron.router")]
    router_id: String,
    /// The range that it is for.
    destination: String,
    /// Where that traffic is sent: an address on one of the router's subnets.
    nexthop: String,
}

#[resource]
impl Resource for ExtraRoute {
    const NAME: &str = "OS::Neutron::ExtraRoute";
    const CAPABILITIES: &[Capability] = &[routes::CAPABILITIES];

    /// The next hop must be on one of the router's subnets.
    fn order(_: &Draft) -> Result<Ordering> {
        Ok(order::after_routing())
    }

    fn create(&self) -> Result<Outcome> {
        context::set_physical_id(&context::resource_id())?;
        let router = references::find(&ROUTER, &self.router_id)?;
        holdings::settle(&Route::all(Some(router.clone()), &[self.to_value()]))?;
        Ok(Outcome::new().reference(format!("{router}:{}:{}", self.destination, self.nexthop)))
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let mut changes = Changes::of::<Self>(plan);
        changes.strike_name(
            "router_id",
            &ROUTER,
            context::fact("reference").text("").split(':').next().unwrap_or_default(),
        )?;
        Ok(changes.verdict::<Self>())
    }

    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        let wanted = || {
            Ok(Route::all(
                references::at(&ROUTER, draft, "router_id")?,
                std::slice::from_ref(draft.get("")),
            ))
        };
        Ok(holdings::claims(&if held { holdings::held() } else { wanted() }?))
    }

    fn observe(&self) -> Result<Observation> {
        let wanted = Route::all(references::id(&ROUTER, &self.router_id)?, &[self.to_value()]);
        let is_gone = !self.router_id.is_empty() && holdings::present(&wanted)?.is_empty();
        Ok(if is_gone { Observation::gone() } else { Observation::present() })
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        context::set_physical_id(&context::resource_id())?;
        if existing.external {
            return Ok(Outcome::new().reference(&*existing.id));
        }
        holdings::adopt(&Route::of(&self.router_id, &[self.to_value()])?)?;
        self.create()
    }

    fn effects(&self, _: &Plan) -> Result<Effects> {
        Ok(Effects::contained())
    }

    fn update(&self, _: &Self) -> Result<Outcome> {
        self.create()
    }

    fn prepare_replace(&self) -> Result<()> {
        holdings::release::<Route>(|key| claims::at_stake().contains(key))
    }

    fn undo_replace(&self) -> Result<()> {
        self.create().map(drop)
    }

    fn delete(&self) -> Result<()> {
        holdings::release::<Route>(|_| true)
    }
}
