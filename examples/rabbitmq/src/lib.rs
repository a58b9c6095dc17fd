//! Virtual hosts in RabbitMQ, which makes one by a PUT at its name. The endpoint's URL ends in `/api`.

use cresset_sdk::prelude::*;

const VIRTUAL_HOST: Kind = Kind::new("vhost", "rabbitmq", "/vhosts")
    .id_field("name")
    .made_by(MadeBy::PutAtId)
    .changed_by(Update::PutAll)
    .deleted_at_once();

/// A separate set of exchanges and queues.
#[derive(Properties)]
struct VirtualHost {
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(generated)]
    name: Option<String>,
    /// Whether its messages are traced.
    #[property(default = false, update_allowed)]
    tracing: bool,
}

#[resource]
impl Rest for VirtualHost {
    const NAME: &str = "Example::RabbitMQ::VirtualHost";
    const KIND: Kind = VIRTUAL_HOST;
    const HOLDS_DATA: bool = true;
}
