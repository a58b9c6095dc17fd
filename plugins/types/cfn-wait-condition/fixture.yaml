cases:
  - resources:
      handle: {type: OS::Heat::WaitConditionHandle, properties: {signal_transport: NO_SIGNAL}}
    properties: {Handle: {get_resource: handle}, Timeout: 600}
    updates:
      - {Count: 2}
