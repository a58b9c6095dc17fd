heat_template_version: 2021-04-16
description: Tries out {{type}}.

parameters:
  size: {type: number, default: 1}

resources:
  widget:
    type: {{type}}
    properties:
      name: scratch
      size: {get_param: size}

outputs:
  name:
    value: {get_attr: [widget, name]}
