about: A share changes its name and its clients in place, and its protocol by a replacement.
opaque_outputs: [locations, made]
template:
  heat_template_version: wallaby
  resources:
    share:
      type: OS::Manila::Share
      properties:
        share_protocol: NFS
        size: 1
        metadata: {tier: gold}
        access_rules: [{access_type: ip, access_to: 10.0.0.0/24, access_level: rw}]
  outputs:
    locations: {value: {get_attr: [share, export_locations]}}
    made: {value: {get_attr: [share, created_at]}}
    status: {value: {get_attr: [share, status]}}
steps:
  - do: create
  - do: update
    set:
      resources.share.properties.name: $(run)-pages
      resources.share.properties.metadata: {tier: silver}
      resources.share.properties.access_rules:
        - {access_type: ip, access_to: 10.0.0.0/24, access_level: rw}
        - {access_type: ip, access_to: 10.0.1.0/24, access_level: ro}
  - do: check
  - do: update
    set: {resources.share.properties.share_protocol: CIFS, resources.share.properties.access_rules: []}
  - do: delete
