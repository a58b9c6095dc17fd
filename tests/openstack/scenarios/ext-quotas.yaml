about: A project's quotas at Nova and Cinder are set and raised.
admin: true
template:
  heat_template_version: wallaby
  resources:
    servers: {type: OS::Nova::Quota, properties: {project: service, instances: 500}}
    volumes: {type: OS::Cinder::Quota, properties: {project: service, volumes: 500}}
    networks: {type: OS::Neutron::Quota, properties: {project: service, network: 500}}
steps:
  - do: create
  - do: update
    set:
      resources.servers.properties.cores: 900
      resources.volumes.properties.volumes: 600
      resources.networks.properties.network: 600
  - do: check
  - do: delete
