cases:
  - resources:
      handle: {type: OS::Heat::WaitConditionHandle, properties: {signal_transport: NO_SIGNAL}}
    properties: {handle: {get_resource: handle}, timeout: 600}
    updates:
      - {count: 2}
