cases:
  - name: each way to answer
    resources:
      server:
        type: OS::Nova::Server
        properties:
          {image: cirros, flavor: m1.tiny, networks: [allocate_network: none], user_data_format: SOFTWARE_CONFIG}
      config: {type: OS::Heat::SoftwareConfig, properties: {config: echo hello, inputs: [name: colour]}}
    properties:
      server: {get_resource: server}
      config: {get_resource: config}
      input_values: {colour: red}
      actions: [CREATE, UPDATE, SUSPEND, RESUME, DELETE]
    answer: {deploy_status_code: 0, deploy_stdout: done}
    updates:
      - {input_values: {colour: blue}, actions: [CREATE, UPDATE]}
      - {signal_transport: TEMP_URL_SIGNAL}
      - {signal_transport: ZAQAR_SIGNAL, actions: [CREATE, SUSPEND, RESUME, DELETE]}
untested:
  object-store GET /{marked}/**: only once a guest has written to the object
  messaging GET /queues/{marked}: for the guest, through the host
  messaging /queues/{marked} header Client-ID: for the guest, through the host
  messaging /queues/{own:queue}/messages header Client-ID: for the guest, through the host
  messaging POST /queues/{own:queue}/messages: for the guest, through the host
  messaging DELETE /queues/{own:queue}/messages: only once a guest has posted to the queue
