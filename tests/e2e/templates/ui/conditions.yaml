heat_template_version: wallaby
conditions:
  never: false
  loop: {not: loop}
resources:
  absent: {type: OS::Heat::None, condition: never}
  user: {type: OS::Heat::Value, properties: {value: {get_resource: absent}}}
  unsure: {type: OS::Heat::None, condition: nevre}
  circular: {type: OS::Heat::None, condition: loop}
