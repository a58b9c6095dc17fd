heat_template_version: wallaby
resources:
  naïve – 服务器:
    type: OS::Nova::Server
    properties: {flavor: m1.tiny, image_update_policy: NEVER}
  diskless:
    type: OS::Nova::Server
    properties: {flavor: m1.tiny}
