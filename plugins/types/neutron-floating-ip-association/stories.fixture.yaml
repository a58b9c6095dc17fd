starts:
  - role: association
    weight: 7
    properties: {floatingip_id: {$ref: address, sole: binding}, port_id: {$ref: port, sole: address}}
inline:
  - {owner: floatingip_id, type: OS::Neutron::FloatingIP, property: port_id, value: $port_id}
by_hand:
  - name: unbind
    send: {service: network, method: PUT, path: "/floatingips/{floatingip_id}", body: {floatingip: {port_id: null}}}
