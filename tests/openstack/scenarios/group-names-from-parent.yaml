about: Members name a network that their parent makes first. A name that nothing makes fails the update.
files:
  node.yaml:
    heat_template_version: wallaby
    parameters:
      network: {type: string, constraints: [custom_constraint: neutron.network]}
    resources:
      port: {type: OS::Neutron::Port, properties: {network: {get_param: network}}}
template:
  heat_template_version: wallaby
  resources:
    net: {type: OS::Neutron::Net, properties: {name: $(run)-inner}}
    ports:
      type: OS::Heat::ResourceGroup
      depends_on: [net, nodes]
      properties:
        resource_def: {type: OS::Neutron::Port, properties: {network: $(run)-inner}}
    nodes:
      type: OS::Heat::ResourceGroup
      depends_on: net
      properties:
        resource_def: {type: node.yaml, properties: {network: $(run)-inner}}
steps:
  - do: create
  - do: update
    set: {resources.ports.properties.resource_def.properties.network: $(run)-nowhere}
    fails: true
  - do: delete
