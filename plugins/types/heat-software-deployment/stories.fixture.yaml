starts:
  - role: deployment
    weight: 2
    properties: {server: {$ref: guest}, config: {$ref: config}, signal_transport: NO_SIGNAL}
changes:
  - {input_values: {colour: red}}
  - {input_values: {colour: blue}, name: paint}
