about: A mark that is taken back, or that a check clears, replaces nothing. One that stays does.
template:
  heat_template_version: wallaby
  resources:
    data: {type: OS::Cinder::Volume, properties: {size: 1}}
    port: {type: OS::Neutron::Port, properties: {network: private}}
    address:
      type: OS::Neutron::FloatingIP
      properties: {floating_network: public, port_id: {get_resource: port}}
steps:
  - do: create
  - {do: mark-unhealthy, resource: data}
  - {do: mark-unhealthy, resource: data, unhealthy: false}
  - do: update
  - {do: mark-unhealthy, resource: data}
  - do: update
  - {do: mark-unhealthy, resource: address}
  - do: check
  - do: update
  - do: delete
