starts:
  - role: association
    properties: {EIP: {$ref: eip, sole: binding}, InstanceId: {$ref: guest, sole: address}}
  - role: association
    properties:
      AllocationId: {$ref: eip, sole: binding, attr: [AllocationId]}
      NetworkInterfaceId: {$ref: port, sole: address}
inline:
  - {owner: EIP, type: AWS::EC2::EIP, property: InstanceId, value: $InstanceId}
