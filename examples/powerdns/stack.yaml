heat_template_version: 2021-04-16
description: A zone with one record.

parameters:
  domain: {type: string, default: shop.example.}

resources:
  zone:
    type: Example::PowerDNS::Zone
    properties: {name: {get_param: domain}}
  www:
    type: Example::PowerDNS::Record
    properties:
      zone: {get_resource: zone}
      name: {list_join: [., [www, {get_param: domain}]]}
      records: [192.0.2.1]
