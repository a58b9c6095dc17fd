//! Collections that need no code of their own. Each is a [`Row`], written from its service's source.

pub(crate) mod aggregates;
pub(crate) mod aodh;
pub(crate) mod barbican;
mod blazar;
mod designate;
mod example;
pub(crate) mod ironic;
pub(crate) mod keystone;
mod life;
pub(crate) mod magnum;
pub(crate) mod manila;
pub(crate) mod mistral;
pub(crate) mod neutron;
pub(crate) mod octavia;
pub(crate) mod quotas;
mod route;
mod row;
pub(crate) mod trove;
pub(crate) mod zun;

pub(crate) use life::{Plain, finish};
pub(crate) use route::route;
pub use row::Row;

/// Every such collection. A parent stands before its children.
pub fn collections() -> impl Iterator<Item = &'static Row> {
    let octavia = [octavia::offers::ROWS, octavia::ROWS, octavia::traffic::ROWS];
    let others = [designate::ROWS, aodh::ROWS, barbican::ROWS, manila::ROWS, example::ROWS];
    let neutron =
        [neutron::addressing::ROWS, neutron::qos::ROWS, neutron::ports::ROWS, neutron::sites::ROWS];
    let for_admins = [quotas::ROWS, keystone::ROWS, aggregates::ROWS, ironic::ROWS, blazar::ROWS];
    let on_servers = [mistral::ROWS, magnum::ROWS, trove::ROWS, zun::ROWS];
    octavia.into_iter().chain(others).chain(neutron).chain(for_admins).chain(on_servers).flatten()
}
