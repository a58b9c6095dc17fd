about: A server that survives a failed update is kept, and one that is marked unhealthy is replaced.
template:
  heat_template_version: wallaby
  resources:
    web:
      type: OS::Nova::Server
      properties: {flavor: m1.tiny, image: cirros, networks: [network: private]}
steps:
  - do: create
  - do: update
    fails: true
    why: The address is outside the subnet.
    set: {resources.web.properties.networks: [network: private, {subnet: private-subnet, fixed_ip: 10.77.0.5}]}
  - do: update
    set: {resources.web.properties.networks: [network: private]}
  - {do: mark-unhealthy, resource: web}
  - do: update
  - do: delete
