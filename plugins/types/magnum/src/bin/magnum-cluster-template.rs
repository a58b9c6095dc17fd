//! `OS::Magnum::ClusterTemplate`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use magnum_types::TEMPLATE;
use neutron::{NETWORK, SUBNET};

/// What container clusters are made from.
#[derive(Properties)]
struct ClusterTemplate {
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(generated)]
    name: Option<String>,
    /// The orchestration engine.
    #[property(one_of = ["kubernetes", "swarm", "mesos"])]
    coe: String,
    /// The name or id of the image for the nodes.
    #[property(custom = "glance.image", field = "image_id")]
    image: String,
    /// The name or id of the flavor for the workers. Magnum needs one, unless nodes boot from volumes.
    #[property(custom = "nova.flavor", field = "flavor_id")]
    flavor: Option<String>,
    /// The same for the masters.
    #[property(custom = "nova.flavor", field = "master_flavor_id")]
    master_flavor: Option<String>,
    /// The name of the key pair for the nodes.
    #[property(custom = "nova.keypair", field = "keypair_id")]
    keypair: Option<String>,
    /// Whether they are virtual or bare metal.
    #[property(default = "vm", one_of = ["vm", "bm"])]
    server_type: String,
    /// The name or id of the external network.
    #[property(refers = NETWORK, field = "external_network_id")]
    external_network: String,
    /// The name or id of a network for the nodes. Default: a new one.
    #[property(refers = NETWORK)]
    fixed_network: Option<String>,
    /// The name or id of its subnet.
    #[property(refers = SUBNET)]
    fixed_subnet: Option<String>,
    /// The name server for the nodes.
    #[property(custom = "ip_addr")]
    dns_nameserver: Option<String>,
    /// Whether each node gets a floating IP.
    #[property(default = true)]
    floating_ip_enabled: bool,
    /// Whether the masters get a load balancer.
    #[property(default = true)]
    master_lb_enabled: bool,
    /// The network between containers, such as `calico`.
    network_driver: Option<String>,
    /// What provides their volumes.
    #[property(one_of = ["cinder", "rexray"])]
    volume_driver: Option<String>,
    /// What stores their images.
    #[property(default = "devicemapper", one_of = ["devicemapper", "overlay"])]
    docker_storage_driver: String,
    /// The size of the volume for that, in GiB.
    #[property(range(min = 1))]
    docker_volume_size: Option<i64>,
    /// The proxy for HTTP.
    http_proxy: Option<String>,
    /// The proxy for HTTPS.
    https_proxy: Option<String>,
    /// The hosts that need none.
    no_proxy: Option<String>,
    /// Settings for the cluster's driver.
    labels: Object,
    /// Whether a cluster runs a registry of its own.
    #[property(default = false)]
    registry_enabled: bool,
    /// Whether a cluster's API is open without TLS.
    #[property(default = false)]
    tls_disabled: bool,
    /// Whether every project can use it. For administrators only.
    #[property(default = false, update_allowed)]
    public: bool,
}

#[derive(Attributes)]
struct ClusterTemplateAttributes {
    /// All that Magnum says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for ClusterTemplate {
    const NAME: &str = "OS::Magnum::ClusterTemplate";
    const KIND: Kind = TEMPLATE;
    type Attributes = ClusterTemplateAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        match (draft.get("coe").text(""), draft.get("volume_driver").text("")) {
            (coe @ "kubernetes", driver @ "rexray")
            | (coe @ ("swarm" | "mesos"), driver @ "cinder") => {
                Err(Error::invalid(format!("the volume_driver {driver} does not go with {coe}")))
            }
            _ => Ok(()),
        }
    }

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        fields.set("labels", python::as_texts(&self.labels));
        Ok(())
    }
}
