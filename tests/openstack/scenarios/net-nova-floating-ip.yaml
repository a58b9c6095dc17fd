about: Nova's old types for a floating IP, which moves to another server.
template:
  heat_template_version: wallaby
  resources:
    one: &server {type: OS::Nova::Server, properties: {image: cirros, flavor: m1.tiny, networks: [network: private]}}
    two: *server
    address: {type: OS::Nova::FloatingIP, properties: {pool: public}}
    binding:
      type: OS::Nova::FloatingIPAssociation
      properties: {floating_ip: {get_resource: address}, server_id: {get_resource: one}}
  outputs:
    ip: {value: {get_attr: [address, ip]}}
    pool: {value: {get_attr: [address, pool]}}
steps:
  - do: create
  - do: update
    set: {resources.binding.properties.server_id: {get_resource: two}}
  - do: delete
