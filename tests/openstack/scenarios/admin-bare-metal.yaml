about: A port of a bare-metal node gets another address, and stops booting it.
admin: true
template:
  heat_template_version: wallaby
  resources:
    port:
      type: OS::Ironic::Port
      properties: {node: node-1, portgroup: bond-1, address: "52:54:00:00:00:19", pxe_enabled: true, is_smartnic: false, extra: {rack: a}}
  outputs:
    extra: {value: {get_attr: [port, extra]}}
steps:
  - do: create
  - do: update
    set:
      resources.port.properties.address: "52:54:00:00:00:20"
      resources.port.properties.pxe_enabled: false
      resources.port.properties.extra: {rack: b}
  - do: delete
