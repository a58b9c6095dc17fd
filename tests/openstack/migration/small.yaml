heat_template_version: wallaby
description: A network beside a nested stack.

parameters:
  note: {type: string, default: first}

resources:
  network: {type: OS::Neutron::Net}
  inner: {type: secret.yaml}

outputs:
  secret: {value: {get_attr: [inner, secret]}}
  note: {value: {get_param: note}}
