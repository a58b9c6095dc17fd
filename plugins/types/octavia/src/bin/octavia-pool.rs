//! `OS::Octavia::Pool`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use cresset_sdk::rest::references;
use octavia_types::{LISTENER, LOAD_BALANCER, POOL, Protocol};

/// A group of back ends, and the way in which a load balancer chooses among them.
#[derive(Properties)]
struct Pool {
    /// The name or id of the listener whose traffic it gets. Give this or `loadbalancer`. It moves in
    /// place among the listeners of one load balancer.
    #[property(refers = LISTENER, field = "listener_id")]
    listener: Option<String>,
    /// The name or id of its load balancer.
    #[property(refers = LOAD_BALANCER, field = "loadbalancer_id")]
    loadbalancer: Option<String>,
    /// What is spoken to its members.
    protocol: Protocol,
    /// How a member is chosen.
    #[property(update_allowed)]
    #[property(one_of = ["ROUND_ROBIN", "LEAST_CONNECTIONS", "SOURCE_IP", "SOURCE_IP_PORT"])]
    lb_algorithm: String,
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(update_allowed, generated)]
    name: Option<String>,
    /// What it is for.
    #[property(default = "", update_allowed)]
    description: String,
    /// Whether it passes traffic.
    #[property(default = true, update_allowed)]
    admin_state_up: bool,
    /// Sends one client to the same member each time.
    #[property(update_allowed, unset = null)]
    session_persistence: Option<Persistence>,
    /// Whether the traffic to its members is encrypted.
    #[property(default = false, update_allowed)]
    tls_enabled: bool,
}

/// How a client is recognised.
#[derive(Properties)]
struct Persistence {
    /// By its address, by the load balancer's cookie, or by the application's.
    #[property(rename = "type", one_of = ["SOURCE_IP", "HTTP_COOKIE", "APP_COOKIE"])]
    kind: String,
    /// The name of the application's cookie.
    cookie_name: Option<String>,
}

#[derive(Attributes)]
struct PoolAttributes {
    /// The id of its health monitor.
    #[attribute(live)]
    healthmonitor_id: String,
    /// Its listeners, each as a map with an `id`.
    #[attribute(live)]
    listeners: String,
    /// Its members, each as a map with an `id`.
    #[attribute(live)]
    members: Vec<Value>,
    /// All that Octavia says of it.
    #[attribute(live, from = "")]
    show: Object,
}

fn listener_of(pool: &Pool) -> Result<Option<String>> {
    pool.listener
        .as_deref()
        .filter(|name| !name.is_empty())
        .map_or(Ok(None), |name| references::id(&LISTENER, name))
}

impl Pool {
    /// Takes the traffic of the listener that it names, and then lets go of the one that it named.
    fn follow_listener(&self, old: &Self) -> Result<()> {
        let (own, new) = (json!(POOL.physical()?.id()), listener_of(self)?);
        let former = listener_of(old)?.filter(|id| Some(id) != new.as_ref());
        for (id, is_wanted) in
            new.iter().map(|id| (id, true)).chain(former.iter().map(|id| (id, false)))
        {
            let listener = LISTENER.at(id);
            if listener.get()?.is_some_and(|body| (body["default_pool_id"] == own) != is_wanted) {
                rest::object::change(
                    &listener,
                    json!({"default_pool_id": is_wanted.then_some(&own)}),
                )?;
            }
        }
        Ok(())
    }
}

#[resource]
impl Rest for Pool {
    const NAME: &str = "OS::Octavia::Pool";
    const KIND: Kind = POOL.unique(&["listener_id"]);
    const CAPABILITIES: &[Capability] = &[LISTENER.allow("PUT", "/{ref}")];
    type Attributes = PoolAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        draft.at_least_one(&["listener", "loadbalancer"])?;
        let has_cookie = draft.is_given("/session_persistence/cookie_name");
        match draft.get("/session_persistence/type").as_str() {
            Some(kind) if (kind == "APP_COOKIE") != has_cookie => Err(Error::invalid(
                "session_persistence: \"cookie_name\" goes with APP_COOKIE, and only with that",
            )),
            _ => Ok(()),
        }
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        Ok(rest::plan(self, plan)?.or_worse(plan.if_changed(&["listener"], Change::InPlace)))
    }

    /// Only another load balancer takes another pool.
    fn planning(&self, changes: &mut Changes) -> Result<()> {
        if !changes.has("listener") && !changes.has("loadbalancer") {
            return Ok(());
        }
        let (own, new) = (
            rest::object::show(&POOL)?.text("/loadbalancers/0/id").to_owned(),
            changes.new_properties(),
        );
        let listener = references::at(&LISTENER, new, "listener")?
            .map(|id| references::listed(&LISTENER, &id))
            .transpose()?;
        let stays = !new.is_given("listener")
            || listener.is_some_and(|it| it.text("/loadbalancers/0/id") == own);
        changes.strike_if("listener", |_| stays);
        changes.strike_if("loadbalancer", Value::is_null);
        changes.strike_name("loadbalancer", &LOAD_BALANCER, &own)
    }

    fn observing(&self, drift: &mut Drift) -> Result<()> {
        let wanted = listener_of(self)?;
        if drift.is_own()
            && wanted.is_some_and(|id| !drift.body.items("listeners").contains(&json!({"id": id})))
        {
            drift.report("listener", Value::Null);
        }
        Ok(())
    }

    /// Octavia keeps the parts of the old persistence that the new one leaves out.
    fn updating(&self, old: &Self, fields: &mut Fields) -> Result<()> {
        self.follow_listener(old)?;
        if let Some(new) = self
            .session_persistence
            .as_ref()
            .filter(|_| fields.get("session_persistence").is_some())
        {
            fields.set(
                "session_persistence",
                json!({"type": new.kind, "cookie_name": new.cookie_name}),
            );
        }
        Ok(())
    }
}
