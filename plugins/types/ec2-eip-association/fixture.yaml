cases:
  - resources:
      address: { type: AWS::EC2::EIP }
      port: { type: OS::Neutron::Port, properties: { network: private } }
      server:
        type: OS::Nova::Server
        properties: { image: cirros, flavor: m1.tiny, networks: [{ network: private }] }
    properties: { EIP: { get_resource: address }, InstanceId: { get_resource: server } }
    updates:
      - EIP: null
        InstanceId: null
        AllocationId: { get_attr: [address, AllocationId] }
        NetworkInterfaceId: { get_resource: port }
