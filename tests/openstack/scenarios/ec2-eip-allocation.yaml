about: An association takes an allocation id and a port. A new port keeps it, and a new pair replaces it.
template:
  heat_template_version: wallaby
  resources:
    one: &port {type: OS::Neutron::Port, properties: {network: private}}
    two: *port
    first: {type: AWS::EC2::EIP, properties: {Domain: vpc}}
    second: {type: AWS::EC2::EIP}
  outputs:
    allocation: {value: {get_attr: [first, AllocationId]}}
steps:
  - do: create
  - do: update
    set:
      resources.binding:
        type: AWS::EC2::EIPAssociation
        properties: {AllocationId: $(id first), NetworkInterfaceId: $(id one)}
  - do: update
    set: {resources.binding.properties.NetworkInterfaceId: $(id two)}
  - do: update
    set: {resources.binding.properties: {AllocationId: $(id second), NetworkInterfaceId: $(id one)}}
  - do: update
    remove: [resources.binding]
  - do: delete
