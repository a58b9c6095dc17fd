about: A new rule replaces a server group. An imported key pair has no private key.
template:
  heat_template_version: wallaby
  resources:
    key:
      type: OS::Nova::KeyPair
      properties:
        name: $(run)-key
        save_private_key: true
        public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIO0pMSfleFRx/KkC0vCmpiH+51ehsAizohduE0f4t6tu
    spread: {type: OS::Nova::ServerGroup, properties: {name: $(run)-spread}}
  outputs:
    public_key: {value: {get_attr: [key, public_key]}}
    private_key: {value: {get_attr: [key, private_key]}}
    rules: {value: {get_attr: [spread, show, rules]}}
steps:
  - do: create
  - do: update
    set:
      resources.spread.properties.rules: {max_server_per_host: 2}
  - do: check
  - do: delete
