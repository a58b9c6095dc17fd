about: A volume that refused to shrink is kept when the change is taken back, and when it is rolled back.
template:
  heat_template_version: wallaby
  resources:
    data: {type: OS::Cinder::Volume, properties: {size: 2}}
steps:
  - do: create
  - {do: update, fails: true, set: {resources.data.properties.size: 1}}
  - {do: update, set: {resources.data.properties.size: 2}}
  - {do: update, fails: true, rollback: true, set: {resources.data.properties.size: 1}}
  - {do: update, set: {resources.data.properties.size: 3}}
  - do: delete
