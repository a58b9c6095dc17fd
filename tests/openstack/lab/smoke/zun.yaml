heat_template_version: 2021-04-16
description: Zun's type.

parameters:
  revision: {type: number, default: 1, description: Change it to update what can be updated.}

resources:
  network:
    type: OS::Neutron::Net
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: network}, cidr: 10.19.0.0/24}
  container:
    type: OS::Zun::Container
    properties:
      image: cirros
      command: sleep 1000
      cpu: {get_param: revision}
      networks: [{network: {get_attr: [subnet, network_id]}}]
      mounts: [{volume_size: 1, mount_path: /data}]

outputs:
  addresses: {value: {get_attr: [container, addresses]}}
