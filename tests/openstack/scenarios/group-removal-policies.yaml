about: Members are removed by name and by reference, their names are skipped, and the list can be taken back.
template:
  heat_template_version: wallaby
  resources:
    nodes:
      type: OS::Heat::ResourceGroup
      properties:
        count: 4
        index_var: __n__
        removal_policies: [resource_list: ["1"]]
        resource_def:
          type: OS::Neutron::Port
          properties: {network: private, name: $(run)-__n__-%index%, device_owner: null}
  outputs:
    values: {value: {get_attr: [nodes, name]}}
    by_name: {value: {get_attr: [nodes, attributes, name]}}
    refs: {value: {get_attr: [nodes, refs]}}
    second: {value: {get_attr: [nodes, refs, 1]}}
    refs_map: {value: {get_attr: [nodes, refs_map]}}
    removed: {value: {get_attr: [nodes, removed_rsrc_list]}}
    one: {value: {get_attr: [nodes, resource.3]}}
    its_value: {value: {get_attr: [nodes, resource.3.name]}}
    missing: {value: {get_attr: [nodes, resource.1]}}
steps:
  - do: create
  - do: update
    set: {resources.nodes.properties.removal_policies: [resource_list: [0, $(id nodes/2), "77"]]}
  - do: update
    set: {resources.nodes.properties.removal_policies: [], resources.nodes.properties.count: 2}
  - do: update
    set:
      resources.nodes.properties.removal_policies: [resource_list: ["4"]]
      resources.nodes.properties.removal_policies_mode: update
      resources.nodes.properties.count: 5
  - do: delete
