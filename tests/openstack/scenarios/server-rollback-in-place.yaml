about: A rollback resizes a server back, and returns its name, metadata and networks.
template:
  heat_template_version: wallaby
  resources:
    web:
      type: OS::Nova::Server
      properties:
        {name: $(run)-one, flavor: m1.tiny, image: cirros, metadata: {release: one}, networks: [network: private]}
steps:
  - do: create
  - do: update
    rollback: true
    fails: true
    set:
      resources.web.properties.name: $(run)-two
      resources.web.properties.image: fedora
      resources.web.properties.metadata: {release: two}
      resources.web.properties.networks: [network: private, subnet: private-subnet]
      resources.smoke_test: {type: OS::Heat::TestResource, depends_on: web, properties: {fail: true}}
  - do: delete
