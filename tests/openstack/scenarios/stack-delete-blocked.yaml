about: A delete that a foreign snapshot blocks fails, and succeeds once the snapshot has gone.
template:
  heat_template_version: wallaby
  resources:
    firewall: {type: OS::Neutron::SecurityGroup}
    data: {type: OS::Cinder::Volume, depends_on: firewall, properties: {size: 1}}
steps:
  - do: create
  - do: cloud
    call: POST volumev3 /snapshots
    body: {snapshot: {volume_id: $(id data)}}
    as: foreign
  - {do: delete, fails: true}
  - {do: cloud, call: DELETE volumev3 /snapshots/$(id foreign), fails: true}
  - do: delete
