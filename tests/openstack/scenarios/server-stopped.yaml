about: A stopped server fails a check, and the next update replaces it.
template:
  heat_template_version: wallaby
  resources:
    web:
      type: OS::Nova::Server
      properties: {flavor: m1.tiny, image: cirros, networks: [network: private]}
steps:
  - do: create
  - {do: cloud, call: POST compute /servers/$(id web)/action, body: {os-stop: null}}
  - do: update
    set: {resources.web.properties.metadata: {state: stopped}}
  - {do: check, fails: true}
  - do: update
  - do: suspend
  - {do: check, fails: true}
  - do: delete
