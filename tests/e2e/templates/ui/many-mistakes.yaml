heat_template_version: wallaby
parameters:
  flavor: {type: strng}
  size: {type: number, default: 0, constraints: [range: {min: 1}]}
resources:
  db:
    type: OS::Nova::Server
    properties:
      flavour: {get_param: flavor}
      image: {get_param: imag}
  disk:
    type: OS::Cinder::Volum
    depends_on: dbs
  address:
    type: OS::Neutron::FloatingIP
    properties: {port_id: {get_attr: [db, adresses]}}
output: {}
