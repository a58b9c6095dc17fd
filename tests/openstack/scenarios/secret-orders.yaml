about: Barbican makes a key and a key pair.
retains: true
opaque_outputs: [public]
template:
  heat_template_version: wallaby
  resources:
    key: {type: OS::Barbican::Order, properties: {type: key, algorithm: aes, bit_length: 256, mode: cbc}}
    pair: {type: OS::Barbican::Order, properties: {type: asymmetric, algorithm: rsa, bit_length: 2048}}
  outputs:
    status: {value: {get_attr: [key, status]}}
    secret: {value: {get_attr: [key, secret_ref]}}
    container: {value: {get_attr: [pair, container_ref]}}
    public: {value: {get_attr: [pair, public_key]}}
steps:
  - do: create
  - do: delete
    why: Heat leaves what the orders have made.
    unlike_heat: {cloud: {}}
