//! A router's static routes, of which several resources may each have some.

use cresset_sdk::prelude::*;
use cresset_sdk::rest::{needs, references, satisfies};
use holdings::Entry;
use neutron::range::{Range, canonical};
use neutron::{ROUTER, SERVICE};

/// The rights to change them.
pub const CAPABILITIES: Capability = Capability::all(&[
    ROUTER.look_up(),
    ROUTER.allow("PUT", "/{ref}"),
    ROUTER.allow("PUT", "/{ref}/add_extraroutes"),
    ROUTER.allow("PUT", "/{ref}/remove_extraroutes"),
]);

/// One of them.
#[derive(Properties)]
pub struct Route {
    /// The router's id.
    router: String,
    /// The range that it is for.
    destination: String,
    /// Where that traffic is sent.
    nexthop: String,
}

impl Route {
    /// Those of the routes, each a map with `destination` and `nexthop`, that are known.
    pub fn all(router: Option<String>, routes: &[Value]) -> Vec<Self> {
        let one = |route: &Value| {
            let (destination, nexthop) =
                (route["destination"].as_str()?.to_owned(), route["nexthop"].as_str()?);
            Some(Self { router: router.clone()?, destination, nexthop: canonical(nexthop) })
        };
        routes.iter().filter_map(one).collect()
    }

    /// The same for the router with this name or id, which must exist.
    pub fn of(router: &str, routes: &[Value]) -> Result<Vec<Self>> {
        Ok(Self::all(Some(references::find(&ROUTER, router)?), routes))
    }

    /// Those of a router's routes that other resources of the stack have.
    pub fn of_others(router: &Value) -> Vec<Value> {
        let is_held = |route: &&Value| {
            let parsed = Self::all(Some(router.text("id").to_owned()), std::slice::from_ref(route));
            parsed.iter().any(|it| claims::is_shared(&it.key()))
        };
        router.items("routes").iter().filter(is_held).cloned().collect()
    }

    fn body(&self) -> Value {
        json!({"destination": self.destination, "nexthop": self.nexthop})
    }

    fn live(&self) -> Result<Vec<Value>> {
        Ok(ROUTER.at(&self.router).get()?.unwrap_or_default().items("routes").to_vec())
    }

    fn set(&self, is_wanted: bool) -> Result<()> {
        let router = ROUTER.at(&self.router);
        if needs::has(&ROUTER, "extraroute-atomic")? {
            let path = if is_wanted { "/add_extraroutes" } else { "/remove_extraroutes" };
            return router
                .request(Method::Put, path)
                .json(&json!({"router": {"routes": [self.body()]}}))
                .repeatable()
                .map(drop);
        }
        // An old Neutron takes only the whole list.
        let _alone = cloud::lock(SERVICE, &self.router)?;
        let mut routes = self.live()?;
        routes.retain(|route| !satisfies(route, &self.body()));
        routes.extend(is_wanted.then(|| self.body()));
        router.update(json!({"routes": routes})).map(drop)
    }
}

impl Entry for Route {
    fn key(&self) -> String {
        let range = Range::parse(&self.destination).map(|it| it.bits()).unwrap_or_default();
        format!("neutron:route:{}:{range}:{}", self.router, self.nexthop)
    }

    fn supports(&self) -> Vec<&str> {
        vec![&self.router]
    }

    fn is_there(&self) -> Result<bool> {
        Ok(self.live()?.iter().any(|route| satisfies(route, &self.body())))
    }

    fn add(&self) -> Result<()> {
        self.set(true)
    }

    fn remove(&self) -> Result<()> {
        if self.is_there()? { self.set(false) } else { Ok(()) }
    }
}
