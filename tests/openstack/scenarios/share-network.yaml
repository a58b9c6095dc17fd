about: A share network changes its directory, and then serves a share.
template:
  heat_template_version: wallaby
  resources:
    staff: {type: OS::Manila::SecurityService, properties: {type: ldap, server: ldap.example.org}}
    realm: {type: OS::Manila::SecurityService, properties: {type: kerberos, domain: example.org}}
    network:
      type: OS::Manila::ShareNetwork
      properties:
        {neutron_network: private, neutron_subnet: private-subnet, security_services: [get_resource: staff]}
steps:
  - do: create
  - do: update
    set:
      resources.staff.properties.user: reader
      resources.network.properties.name: $(run)-files
      resources.network.properties.security_services: [get_resource: realm]
  - do: update
    set:
      resources.share:
        type: OS::Manila::Share
        properties: {share_protocol: NFS, size: 1, share_type: with-servers, share_network: {get_resource: network}}
  - do: delete
