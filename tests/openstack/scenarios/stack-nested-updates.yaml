about: Changes reach a nested stack through its parameters and its file, and a failure in it is repaired in place.
files:
  disk.yaml:
    heat_template_version: wallaby
    parameters:
      size: {type: number}
      fail: {type: boolean, default: false}
    resources:
      data: {type: OS::Cinder::Volume, properties: {size: {get_param: size}}}
      smoke_test: {type: OS::Heat::TestResource, depends_on: data, properties: {fail: {get_param: fail}}}
    outputs:
      size: {value: {get_attr: [data, size]}}
template:
  heat_template_version: wallaby
  resources:
    one: {type: disk.yaml, properties: {size: 1}}
    two: {type: disk.yaml, properties: {size: 1}}
  outputs:
    size: {value: {get_attr: [one, size]}}
steps:
  - do: create
  - do: update
    set: {resources.one.properties.size: 2}
  - do: update
    fails: true
    set: {resources.one.properties.fail: true}
  - do: update
    set: {resources.one.properties.fail: false}
  - {do: mark-unhealthy, resource: two/data}
  - do: update
  - do: check
  - {do: mark-unhealthy, resource: two}
  - do: update
  - do: delete
