about: The Snapshot deletion policy leaves an image of the server.
retains: true
template:
  heat_template_version: wallaby
  resources:
    web:
      type: OS::Nova::Server
      deletion_policy: Snapshot
      properties: {flavor: m1.tiny, image: cirros, networks: [subnet: private-subnet]}
steps:
  - do: create
  - do: delete
