heat_template_version: 2021-04-16

description: A boot script that sends back a file from its server's metadata.

resources:
  handle:
    type: AWS::CloudFormation::WaitConditionHandle

  server:
    type: OS::Nova::Server
    metadata:
      AWS::CloudFormation::Init:
        config:
          files:
            /root/greeting: {content: grüße}
            /root/surroundings: {content: {get_file: surroundings.py}, mode: "000755"}
    properties:
      image: debian
      flavor: m1.small
      networks: [network: alt-private]
      user_data_format: HEAT_CFNTOOLS
      user_data:
        str_replace:
          params: {HANDLE: {get_resource: handle}}
          template: |
            #!/bin/sh
            /opt/aws/bin/cfn-init
            # Without --id, the signal has the server's id.
            cfn-signal --exit-code $? --data "$(cat /root/greeting)" 'HANDLE'
            cfn-signal --id surroundings --data "$(/root/surroundings)" 'HANDLE'

  wait:
    type: OS::Heat::WaitCondition
    depends_on: server
    properties: {handle: {get_resource: handle}, count: 2, timeout: 480}

outputs:
  signals:
    value: {get_attr: [wait, data]}
