about: The texts of configs, and a message inside a message.
template:
  heat_template_version: wallaby
  resources:
    cloud:
      type: OS::Heat::CloudConfig
      properties:
        cloud_config:
          package_update: true
          ntp: {servers: [10.0.0.1, 0.pool.example]}
          runcmd: [echo mark-one > /tmp/x, [sh, -c, "a: b"], "", "y", "1.5", "12:30", $HOME, é]
          write_files:
            - {path: /etc/motd, permissions: "0644", content: "first\nsecond\n"}
            - {path: /etc/long, content: a line that is long enough for the writer to fold it at one of the spaces that it holds}
    empty: {type: OS::Heat::SoftwareConfig}
    inner:
      type: OS::Heat::MultipartMime
      properties: {parts: [{config: {get_resource: cloud}}, {config: mark-second, filename: x-shellscript.sh}]}
    outer:
      type: OS::Heat::MultipartMime
      properties: {parts: [{config: mark-first, subtype: x-note}, {config: {get_resource: inner}, type: multipart}]}
    web:
      type: OS::Nova::Server
      properties:
        flavor: m1.tiny
        image: cirros
        networks: [network: private]
        user_data_format: RAW
        user_data: {get_resource: outer}
  outputs:
    cloud: {value: {get_attr: [cloud, config]}}
    empty: {value: {get_attr: [empty, config]}}
steps:
  - do: create
  - {do: read-user-data, resource: web}
  - do: delete
