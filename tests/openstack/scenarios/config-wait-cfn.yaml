about: CloudFormation's wait condition takes complete signals only, and a handle with no transport needs none.
opaque_outputs: [url]
template:
  heat_template_version: wallaby
  resources:
    handle: {type: AWS::CloudFormation::WaitConditionHandle}
    quiet: {type: OS::Heat::WaitConditionHandle, properties: {signal_transport: NO_SIGNAL}}
    passed: {type: OS::Heat::WaitCondition, properties: {handle: {get_resource: quiet}, timeout: 60, count: 2}}
    ready:
      type: AWS::CloudFormation::WaitCondition
      depends_on: passed
      properties: {Handle: {get_resource: handle}, Timeout: "300"}
  outputs:
    url: {value: {get_resource: handle}}
    data: {value: {get_attr: [ready, Data]}}
    passed: {value: {get_attr: [passed, data]}}
    quiet: {value: {get_attr: [quiet, signal]}}
    curl: {value: {get_attr: [quiet, curl_cli]}}
steps:
  - {do: create, until: ready}
  - {do: signal, resource: handle, body: {Status: SUCCESS}, until: ready}
  - {do: signal, resource: handle, body: {Status: SUCCESS, Reason: up, UniqueId: 7, Data: héllo}}
  - do: delete
