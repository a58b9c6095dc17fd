about: A service gets an endpoint in a region of its own.
admin: true
template:
  heat_template_version: wallaby
  resources:
    land: {type: OS::Keystone::Region, properties: {id: $(run)-land}}
    town: {type: OS::Keystone::Region, properties: {id: $(run)-town, parent_region: {get_resource: land}}}
    service: {type: OS::Keystone::Service, properties: {name: $(run)-bills, type: billing}}
    endpoint:
      type: OS::Keystone::Endpoint
      properties: {service: {get_resource: service}, region: {get_resource: town}, interface: admin, url: "https://bills.example.org"}
steps:
  - do: create
  - do: update
    set:
      resources.town.properties.description: The capital
      resources.service.properties.description: It counts
      resources.endpoint.properties.enabled: false
      resources.endpoint.properties.region: {get_resource: land}
  - do: check
  - do: delete
