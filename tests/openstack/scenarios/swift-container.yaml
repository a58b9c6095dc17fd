about: A container that anyone may read gets other metadata.
template:
  heat_template_version: wallaby
  resources:
    box:
      type: OS::Swift::Container
      properties: {X-Container-Read: ".r:*", X-Container-Meta: {tier: gold}}
  outputs:
    objects: {value: {get_attr: [box, ObjectCount]}}
    bytes: {value: {get_attr: [box, BytesUsed]}}
    readers: {value: {get_attr: [box, HeadContainer, x-container-read]}}
    tier: {value: {get_attr: [box, HeadContainer, x-container-meta-tier]}}
steps:
  - do: create
  - do: update
    set: {resources.box.properties.X-Container-Meta: {tier: silver}}
    why: Heat replaces the container.
    unlike_heat: {resources.box: "UPDATE_COMPLETE, id kept"}
  - do: delete
