heat_template_version: wallaby
description: A group of nested stacks, from which a member can be removed.

parameters:
  note: {type: string, default: first}
  removed: {type: comma_delimited_list, default: ""}

resources:
  group:
    type: OS::Heat::ResourceGroup
    properties:
      count: 3
      removal_policies: [resource_list: {get_param: removed}]
      resource_def: {type: secret.yaml}
  handle: {type: OS::Heat::WaitConditionHandle}

outputs:
  secrets: {value: {get_attr: [group, secret]}}
  note: {value: {get_param: note}}
