heat_template_version: wallaby
resources:
  bad: {type: OS::Heat::TestResource, properties: {fail: true}}
  after: {type: OS::Heat::None, depends_on: bad}
outputs:
  never: {value: {get_attr: [bad, output]}}
