heat_template_version: 2021-04-16

description: A web server, and its place in the load balancer's pool.

parameters:
  image: {type: string}
  flavor: {type: string}
  subnet: {type: string}
  rules: {type: string, description: The server's security group.}
  pool: {type: string}
  pages: {type: string, description: The share's export location.}
  group: {type: string, description: What the alarms know the server's measures by.}

resources:
  server:
    type: OS::Nova::Server
    properties:
      image: {get_param: image}
      # A rebuilt server would be down while it is still in the pool.
      image_update_policy: REPLACE
      flavor: {get_param: flavor}
      flavor_update_policy: REPLACE
      networks: [subnet: {get_param: subnet}]
      security_groups: [get_param: rules]
      metadata: {metering.server_group: {get_param: group}}
      user_data_format: RAW
      user_data:
        str_replace:
          params: {"@PAGES@": {get_param: pages}}
          template: |
            #!/bin/sh -e
            dnf install -y httpd nfs-utils
            setsebool -P httpd_use_nfs on
            echo '@PAGES@ /var/www/html nfs defaults,_netdev 0 0' >> /etc/fstab
            mount /var/www/html
            [ -e /var/www/html/index.html ] || echo '<h1>Hello from Cresset</h1>' > /var/www/html/index.html
            systemctl enable --now httpd
  member:
    type: OS::Octavia::PoolMember
    properties:
      pool: {get_param: pool}
      subnet: {get_param: subnet}
      address: {get_attr: [server, first_address]}
      protocol_port: 80

outputs:
  server:
    value: {get_resource: server}
