about: A stopped server fails a check. Heat then replaces it, and Cresset keeps it.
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
    why: A stopped server still has its disk.
    unlike_heat:
      resources.web: UPDATE_COMPLETE, id kept
      cloud: &kept
        "web#1":
          kind: "server"
          status: "SHUTOFF"
          key_name: null
          flavor: "m1.tiny"
          image: "<cirros>"
          config_drive: false
          metadata: {"state": "stopped"}
          networks_in_order: ["private"]
          ports: ["<web#1 port 1>"]
          volumes: []
        "web#1 port 1":
          kind: "port"
          network_id: "<private>"
          admin_state_up: true
          port_security_enabled: true
          device_id: "<web#1>"
          fixed_ips: ["<private-subnet> any"]
          security_groups: ["<default>"]
          address_pairs: []
  - {do: suspend, unlike_heat: {cloud: *kept}}
  - {do: check, fails: true, unlike_heat: {cloud: *kept}}
  - do: delete
