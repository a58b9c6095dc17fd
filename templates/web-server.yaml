heat_template_version: 2021-04-16

description: A web server on a network of its own, with its pages on a volume and a public address.

parameters:
  image:
    type: string
    description: An image with cloud-init, systemd and Python 3.
    default: fedora
    constraints:
      - custom_constraint: glance.image
  flavor:
    type: string
    default: m1.small
    constraints:
      - custom_constraint: nova.flavor
  public_network:
    type: string
    description: The external network that the address comes from.
    default: public
    constraints:
      - custom_constraint: neutron.network
  volume_size:
    type: number
    description: The size of the volume, in GiB.
    default: 1
    constraints:
      - range: {min: 1}

resources:
  network:
    type: OS::Neutron::Net

  subnet:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: network}
      cidr: 192.168.80.0/24

  router:
    type: OS::Neutron::Router
    properties:
      external_gateway_info: {network: {get_param: public_network}}

  router_interface:
    type: OS::Neutron::RouterInterface
    properties:
      router: {get_resource: router}
      subnet: {get_resource: subnet}

  firewall:
    type: OS::Neutron::SecurityGroup
    properties:
      rules:
        - {protocol: tcp, port_range_min: 80, port_range_max: 80, remote_ip_prefix: 0.0.0.0/0}

  port:
    type: OS::Neutron::Port
    properties:
      network: {get_resource: network}
      fixed_ips: [{subnet: {get_resource: subnet}}]
      security_groups: [{get_resource: firewall}]

  address:
    type: OS::Neutron::FloatingIP
    properties:
      floating_network: {get_param: public_network}
      port_id: {get_resource: port}

  volume:
    type: OS::Cinder::Volume
    properties:
      size: {get_param: volume_size}

  server:
    type: OS::Nova::Server
    # Some clouds serve a guest's metadata through the router.
    depends_on: router_interface
    properties:
      image: {get_param: image}
      flavor: {get_param: flavor}
      networks: [{port: {get_resource: port}}]
      user_data_format: RAW
      user_data:
        str_replace:
          params:
            VOLUME_ID: {get_resource: volume}
          template: |
            #!/bin/sh -e
            # The volume is attached after the server boots. Its serial number is the start of its id.
            find_disk() { ls /dev/disk/by-id/*"$(echo VOLUME_ID | cut -c1-20)"* 2>/dev/null | head -n 1; }
            until [ -n "$(find_disk)" ]; do sleep 2; done
            disk=$(find_disk)
            blkid "$disk" || mkfs.ext4 "$disk"
            mkdir -p /srv/www
            echo "$disk /srv/www ext4 defaults,nofail 0 2" >> /etc/fstab
            mount /srv/www
            [ -e /srv/www/index.html ] || echo '<h1>Hello from Cresset</h1>' > /srv/www/index.html
            cat > /etc/systemd/system/www.service <<UNIT
            [Unit]
            RequiresMountsFor=/srv/www
            [Service]
            DynamicUser=yes
            AmbientCapabilities=CAP_NET_BIND_SERVICE
            ExecStart=/usr/bin/python3 -m http.server --directory /srv/www 80
            [Install]
            WantedBy=multi-user.target
            UNIT
            systemctl enable --now www

  attachment:
    type: OS::Cinder::VolumeAttachment
    properties:
      instance_uuid: {get_resource: server}
      volume_id: {get_resource: volume}

outputs:
  url:
    description: Where the pages are served.
    value:
      list_join: ['', ['http://', {get_attr: [address, floating_ip_address]}, /]]
  server_id:
    value: {get_resource: server}
  volume_id:
    value: {get_resource: volume}
