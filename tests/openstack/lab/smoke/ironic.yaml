heat_template_version: 2021-04-16
description: Ironic's type. Create it as admin.

parameters:
  revision: {type: number, default: 1, description: Change it to update what can be updated.}

resources:
  port:
    type: OS::Ironic::Port
    properties:
      node: node-1
      portgroup: bond-1
      address: "52:54:00:00:00:19"
      pxe_enabled: true
      is_smartnic: false
      extra: {revision: {get_param: revision}}

outputs:
  extra: {value: {get_attr: [port, extra]}}
