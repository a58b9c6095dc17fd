# A template as a resource's type, two stacks deep, in the form of a plugin's fixture.
cases:
  - type: outer.yaml
    properties: {label: one}
    updates:
      - {label: two}
    files:
      outer.yaml: |
        heat_template_version: wallaby
        parameters:
          label: {type: string}
        resources:
          port:
            type: OS::Neutron::Port
            properties: {network: private, name: {get_param: label}}
          inner:
            type: inner.yaml
            depends_on: port
            properties: {label: {get_param: label}}
      inner.yaml: |
        heat_template_version: wallaby
        parameters:
          label: {type: string}
        resources:
          volume:
            type: OS::Cinder::Volume
            properties: {size: 1}
          replaced:
            type: AWS::EC2::SecurityGroup
            depends_on: volume
            properties: {GroupDescription: {get_param: label}}
