heat_template_version: wallaby
description: A wait condition of each format.

resources:
  handle: {type: OS::Heat::WaitConditionHandle}
  wait: {type: OS::Heat::WaitCondition, properties: {handle: {get_resource: handle}, timeout: 600}}
  cfn_handle: {type: AWS::CloudFormation::WaitConditionHandle}
  cfn_wait:
    type: AWS::CloudFormation::WaitCondition
    properties: {Handle: {get_resource: cfn_handle}, Timeout: 600}

outputs:
  curl_cli: {value: {get_attr: [handle, curl_cli]}}
  url: {value: {get_resource: cfn_handle}}
  data: {value: {get_attr: [wait, data]}}
  cfn_data: {value: {get_attr: [cfn_wait, Data]}}
