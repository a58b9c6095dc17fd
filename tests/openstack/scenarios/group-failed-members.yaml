about: A member fails, and an update mends it. Then the member and the group are marked unhealthy.
template:
  heat_template_version: wallaby
  parameters:
    fail: {type: boolean, default: true}
  resources:
    fleet:
      type: OS::Heat::ResourceGroup
      properties:
        count: 1
        resource_def: {type: OS::Heat::TestResource, properties: {fail: {get_param: fail}, value: v%index%}}
  outputs:
    values: {value: {get_attr: [fleet, output]}}
steps:
  - {do: create, fails: true}
  - {do: patch, parameters: {fail: false}}
  - {do: mark-unhealthy, resource: fleet/0}
  - do: update
  - {do: mark-unhealthy, resource: fleet}
  - do: update
  - do: delete
