about: Every update replaces this handle, and so waits for a new signal.
template:
  heat_template_version: wallaby
  resources:
    handle: {type: OS::Heat::UpdateWaitConditionHandle}
    ready:
      type: AWS::CloudFormation::WaitCondition
      properties: {Handle: {get_resource: handle}, Timeout: "300"}
  outputs:
    data: {value: {get_attr: [ready, Data]}}
steps:
  - {do: create, until: ready}
  - {do: signal, resource: handle, body: {Status: SUCCESS, Reason: up, UniqueId: web, Data: one}}
  - {do: update, until: ready}
  - {do: signal, resource: handle, body: {Status: SUCCESS, Reason: up, UniqueId: web, Data: two}}
  - do: delete
