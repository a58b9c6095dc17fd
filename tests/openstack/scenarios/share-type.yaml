about: An administrator offers a type of share, and changes what it asks of a back end.
admin: true
template:
  heat_template_version: wallaby
  resources:
    gold:
      type: OS::Manila::ShareType
      properties: {name: $(run)-gold, driver_handles_share_servers: false, extra_specs: {tier: gold}}
steps:
  - do: create
  - do: update
    set: {resources.gold.properties.extra_specs: {replicas: "2"}}
  - do: delete
