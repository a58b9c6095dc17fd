about: Volume types get encryption, limits and projects.
admin: true
template:
  heat_template_version: wallaby
  resources:
    gold: {type: OS::Cinder::VolumeType, properties: {name: $(run)-gold, is_public: false, projects: [demo], metadata: {tier: gold}}}
    lead: {type: OS::Cinder::VolumeType, properties: {name: $(run)-lead}}
    lock: {type: OS::Cinder::EncryptedVolumeType, properties: {volume_type: {get_resource: gold}, provider: luks}}
    limits: {type: OS::Cinder::QoSSpecs, properties: {specs: {total_iops_sec: "100"}}}
    limited:
      type: OS::Cinder::QoSAssociation
      properties: {qos_specs: {get_resource: limits}, volume_types: [get_resource: gold]}
steps:
  - do: create
  - do: update
    set:
      resources.gold.properties.description: The best
      resources.gold.properties.metadata: {replicas: "2"}
      resources.lock.properties.cipher: aes-xts-plain64
      resources.lock.properties.key_size: 256
      resources.limits.properties.specs: {read_bytes_sec: "1000"}
      resources.limited.properties.volume_types: [get_resource: lead]
  - do: delete
