about: A host is handed to Blazar, and two leases reserve hosts and servers.
admin: true
template:
  heat_template_version: wallaby
  resources:
    host: {type: OS::Blazar::Host, properties: {name: spare, extra_capability: {gpu: "true"}}}
    hosts:
      type: OS::Blazar::Lease
      depends_on: host
      properties:
        name: $(run)-hosts
        start_date: 2099-01-01 00:00
        end_date: 2099-01-02 00:00
        reservations: [{resource_type: "physical:host", min: 1, max: 1, hypervisor_properties: "", resource_properties: ""}]
    servers:
      type: OS::Blazar::Lease
      depends_on: host
      properties:
        name: $(run)-servers
        start_date: 2099-02-01 00:00
        end_date: 2099-02-02 00:00
        reservations: [{resource_type: "virtual:instance", amount: 1, vcpus: 1, memory_mb: 512, disk_gb: 1, resource_properties: ""}]
  outputs:
    status: {value: {get_attr: [hosts, status]}}
    name: {value: {get_attr: [host, hypervisor_hostname]}}
steps:
  - do: create
  - do: update
    set: {resources.hosts.properties.start_date: 2099-03-01 00:00, resources.hosts.properties.end_date: 2099-03-02 00:00}
  - do: delete
