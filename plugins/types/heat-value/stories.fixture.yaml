starts:
  - {role: text, properties: {value: one}}
changes:
  - {value: two}
  - {value: {$ref: address, attr: [floating_ip_address], type: OS::Neutron::FloatingIP}}
  - {$metadata: {word: one}}
