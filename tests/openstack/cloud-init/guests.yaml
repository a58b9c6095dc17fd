heat_template_version: wallaby
description: One server for each way of wrapping user data.

resources:
  instance:
    type: AWS::EC2::Instance
    metadata: {greeting: héllo}
    properties: {ImageId: cirros, InstanceType: m1.tiny, UserData: "#!/bin/sh\necho héllo\n"}
  cfntools:
    type: OS::Nova::Server
    properties:
      flavor: m1.tiny
      image: cirros
      user_data: "#!/bin/sh\n--==cresset-0==\n"
  software:
    type: OS::Nova::Server
    properties:
      flavor: m1.tiny
      image: cirros
      user_data_format: SOFTWARE_CONFIG
      user_data: |
        Content-Type: multipart/mixed; boundary="b"

        --b
        Content-Type: text/plain
        Content-Transfer-Encoding: base64

        I2Nsb3VkLWNvbmZpZwpwYWNrYWdlczogW25naW54XQo=
        --b
        Content-Type: text/x-shellscript
        Content-Disposition: attachment; filename="setup"

        #!/bin/sh
        --b--
