heat_template_version: 2021-04-16
description: One DNS record.

parameters:
  address: {type: string, default: 192.0.2.10}

resources:
  www:
    type: Example::DNS::Record
    properties:
      name: www.example.org
      content: {get_param: address}

outputs:
  name:
    value: {get_resource: www}
