about: Two resources each have some of the routes of one router.
template:
  heat_template_version: wallaby
  resources:
    net: {type: OS::Neutron::Net}
    subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.73.0.0/24}}
    router: {type: OS::Neutron::Router, properties: {external_gateway_info: {network: public}}}
    uplink:
      type: OS::Neutron::RouterInterface
      properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
    some:
      type: OS::Neutron::ExtraRouteSet
      depends_on: uplink
      properties: {router: {get_resource: router}, routes: [{destination: 10.8.0.0/24, nexthop: 10.73.0.8}]}
    one:
      type: OS::Neutron::ExtraRoute
      depends_on: some
      properties: {router_id: {get_resource: router}, destination: 10.9.0.0/24, nexthop: 10.73.0.9}
steps:
  - do: create
  - do: update
    set:
      resources.some.properties.routes: [{destination: 10.8.0.0/24, nexthop: 10.73.0.7}, {destination: 10.7.0.0/24, nexthop: 10.73.0.7}]
  - do: check
  - do: delete
