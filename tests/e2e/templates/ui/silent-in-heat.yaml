heat_template_version: 2015-04-30
parameters:
  unused: {type: string, default: x}
resources:
  value:
    type: OS::Heat::None
    properties:
      ports: 22:22
      mode: 0644
      name: {Fn::Sub: "${AWS::StackName}"}
      merged: {map_merge: [{a: 1}, {b: 2}]}
      typo: {get_parm: unused}
      name: again
outputs:
  broken: {value: {list_join: [",", 5]}}
