heat_template_version: 2021-04-16
description: One virtual host.

parameters:
  name: {type: string, default: orders}

resources:
  subject:
    type: Example::RabbitMQ::VirtualHost
    properties: {name: {get_param: name}}
