about: A converging update makes a deleted server again.
template:
  heat_template_version: wallaby
  resources:
    web:
      type: OS::Nova::Server
      properties: {name: $(run)-web, flavor: m1.tiny, image: cirros, networks: [network: private]}
steps:
  - do: create
  - {do: cloud, call: DELETE compute /servers/$(id web)}
  - do: update
    request: {converge: true}
  - do: delete
