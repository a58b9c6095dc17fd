heat_template_version: wallaby
description: A server with a data volume.

parameters:
  network: {type: string}
  disk_size: {type: number}

resources:
  server:
    type: OS::Nova::Server
    properties: {flavor: m1.tiny, image: cirros, networks: [network: {get_param: network}]}
  data: {type: OS::Cinder::Volume, properties: {size: {get_param: disk_size}}}
  mount:
    type: OS::Cinder::VolumeAttachment
    properties: {instance_uuid: {get_resource: server}, volume_id: {get_resource: data}}

outputs:
  address: {value: {get_attr: [server, networks, {get_param: network}, 0]}}
