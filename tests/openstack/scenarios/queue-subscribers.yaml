about: A queue with a subscriber and a signed URL gets metadata.
random_outputs: [signature]
template:
  heat_template_version: wallaby
  resources:
    queue: {type: OS::Zaqar::Queue, properties: {name: $(run)-orders}}
    mail:
      type: OS::Zaqar::Subscription
      properties: {queue_name: {get_resource: queue}, subscriber: "mailto:one@example.org", options: {subject: News}}
    door:
      type: OS::Zaqar::SignedQueueURL
      properties: {queue: {get_resource: queue}, paths: [messages], methods: [GET, POST], ttl: 600}
  outputs:
    id: {value: {get_attr: [queue, queue_id]}}
    paths: {value: {get_attr: [door, paths]}}
    methods: {value: {get_attr: [door, methods]}}
    signature: {value: {get_attr: [door, signature]}}
steps:
  - do: create
  - do: update
    set:
      resources.queue.properties.metadata: {colour: blue}
      resources.mail.properties.ttl: 3600
      resources.mail.properties.options: {subject: More news}
  - do: delete
