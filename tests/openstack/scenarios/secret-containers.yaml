about: A new payload replaces its secret, and the containers that hold it.
template:
  heat_template_version: wallaby
  resources:
    one: {type: OS::Barbican::Secret, properties: {name: $(run)-one, payload: sesame, payload_content_type: text/plain}}
    two:
      type: OS::Barbican::Secret
      properties:
        payload: YmFybGV5
        payload_content_type: application/octet-stream
        payload_content_encoding: base64
        secret_type: symmetric
        algorithm: aes
        bit_length: 48
    any:
      type: OS::Barbican::GenericContainer
      properties: {name: $(run)-any, secrets: [{name: login, ref: {get_resource: one}}]}
    pair:
      type: OS::Barbican::RSAContainer
      properties: {public_key_ref: {get_resource: one}, private_key_ref: {get_resource: two}}
    site: {type: OS::Barbican::CertificateContainer, properties: {certificate_ref: {get_resource: two}}}
  outputs:
    text: {value: {get_attr: [one, decrypted_payload]}}
    status: {value: {get_attr: [one, status]}}
    reference: {value: {get_resource: one}}
    secrets: {value: {get_attr: [pair, secret_refs]}}
    container: {value: {get_attr: [site, container_ref]}}
    consumers: {value: {get_attr: [any, consumers]}}
steps:
  - do: create
  - do: update
    set: {resources.one.properties.payload: barley}
  - do: check
  - do: delete
