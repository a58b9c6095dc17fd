about: A volume's metadata, read-only flag and name change in place, and its attributes follow.
template:
  heat_template_version: wallaby
  resources:
    data:
      type: OS::Cinder::Volume
      properties:
        {size: 1, name: $(run)-data, description: first, metadata: {tier: gold, readers: "2"}, read_only: true}
  outputs:
    label: {value: [get_attr: [data, display_name], get_attr: [data, display_description]]}
    values: {value: {get_attr: [data, metadata_values]}}
    facts:
      value:
        - get_attr: [data, status]
        - get_attr: [data, availability_zone]
        - get_attr: [data, volume_type]
        - get_attr: [data, encrypted]
        - get_attr: [data, multiattach]
        - get_attr: [data, attachments_list]
        - get_attr: [data, show, size]
steps:
  - do: create
  - do: update
    set: {resources.data.properties.metadata: {tier: silver}, resources.data.properties.read_only: false}
  - do: update
    remove: [resources.data.properties.metadata, resources.data.properties.name]
    why: Heat leaves the old name, which a new volume from this template would not have.
    unlike_heat:
      outputs.label: [<generated name>, first]
      "cloud.data#1":
        kind: "volume"
        status: "available"
        size: 1
        bootable: "false"
        multiattach: false
        source_volid: null
        snapshot_id: null
        image: null
        metadata: {}
        servers: []
  - do: delete
