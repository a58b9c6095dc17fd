about: A zone and its records change in place, and a record with a new name is replaced.
template:
  heat_template_version: wallaby
  resources:
    zone: {type: OS::Designate::Zone, properties: {name: $(run)-shop.example., email: dns@example.org}}
    www:
      type: OS::Designate::RecordSet
      properties: {zone: {get_resource: zone}, name: www.$(run)-shop.example., type: A, records: [192.0.2.1]}
steps:
  - do: create
  - do: update
    set:
      resources.zone.properties.ttl: 600
      resources.www.properties.records: [192.0.2.2, 192.0.2.3]
      resources.www.properties.ttl: 60
  - do: check
  - do: update
    set: {resources.www.properties.name: web.$(run)-shop.example.}
  - do: delete
