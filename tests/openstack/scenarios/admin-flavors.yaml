about: A private flavor changes its projects and its specs, and an aggregate its hosts.
admin: true
template:
  heat_template_version: wallaby
  resources:
    flavor: {type: OS::Nova::Flavor, properties: {ram: 256, vcpus: 1, is_public: false, extra_specs: {tier: gold}}}
    hosts: {type: OS::Nova::HostAggregate, properties: {name: $(run)-fast, metadata: {ssd: "true"}}}
  outputs:
    specs: {value: {get_attr: [flavor, extra_specs]}}
    public: {value: {get_attr: [flavor, is_public]}}
steps:
  - do: create
  - do: update
    set:
      resources.flavor.properties.tenants: [demo]
      resources.flavor.properties.extra_specs: {"hw:cpu_cores": "1"}
      resources.hosts.properties.hosts: [lab]
      resources.hosts.properties.name: $(run)-quick
  - do: update
    set: {resources.flavor.properties.ram: 512}
  - do: delete
