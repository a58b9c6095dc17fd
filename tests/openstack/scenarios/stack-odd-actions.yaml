about: Actions out of their usual order, such as a second suspend, a second resume, and a resume after an update.
template:
  heat_template_version: wallaby
  resources:
    port: {type: OS::Neutron::Port, properties: {network: private}}
    data: {type: OS::Cinder::Volume, properties: {size: 1}}
steps:
  - do: create
  - do: check
  - do: update
  - do: suspend
  - do: suspend
  - do: resume
  - do: resume
  - do: update
  - do: resume
  - do: update
  - do: delete
