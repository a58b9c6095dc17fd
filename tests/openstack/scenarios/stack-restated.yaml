about: A resource that is written another way counts as updated, though nothing changes in the cloud.
template:
  heat_template_version: wallaby
  parameters:
    size: {type: number, default: 1}
  resources:
    first: {type: OS::Heat::None}
    ordered: {type: OS::Neutron::SecurityGroup}
    explicit: {type: OS::Neutron::Port, properties: {network: private}}
    by_id: {type: OS::Neutron::Port, properties: {network: private, fixed_ips: [subnet: private-subnet]}}
    indirect: {type: OS::Cinder::Volume, properties: {size: 1}}
    noted: {type: OS::Neutron::FloatingIP, properties: {floating_network: public}}
    public_by_id: {type: OS::Neutron::FloatingIP, properties: {floating_network: public}}
    secret: {type: OS::Heat::RandomString}
steps:
  - do: create
  - do: update
    set:
      resources.ordered.depends_on: first
      resources.explicit.properties.admin_state_up: true
      resources.by_id.properties.network: $(id private)
      resources.by_id.properties.fixed_ips: [subnet: $(id private-subnet)]
      resources.indirect.properties.size: {get_param: size}
      resources.noted.metadata: {owner: web}
      resources.public_by_id.properties.floating_network: $(id public)
      resources.secret.depends_on: first
  - do: delete
