about: A workflow is run by a timer, by a queue, by a signal and for an external resource.
template:
  heat_template_version: wallaby
  resources:
    flow:
      type: OS::Mistral::Workflow
      properties:
        name: $(run)-flow
        type: direct
        input: {word: hi}
        output: {word: <% $.word %>, resource_id: thing}
        tasks: [{name: say, action: std.noop, on_success: [rest]}, {name: rest, action: std.noop}]
    timer:
      type: OS::Mistral::CronTrigger
      properties: {name: $(run)-timer, pattern: 0 0 29 2 *, workflow: {name: &flow {get_resource: flow}, input: {word: tick}}}
    thing:
      type: OS::Mistral::ExternalResource
      properties: {input: {word: one}, actions: {CREATE: &run {workflow: *flow}, UPDATE: *run, DELETE: *run}}
    queue: {type: OS::Zaqar::Queue, properties: {name: $(run)-queue}}
    trigger:
      type: OS::Zaqar::MistralTrigger
      properties: {queue_name: {get_resource: queue}, workflow_id: *flow, input: {word: post}}
  outputs:
    data: {value: {get_attr: [flow, data]}}
    thing: {value: {get_resource: thing}}
    run: {value: {get_attr: [flow, executions, 0, input]}}
steps:
  - do: create
  - do: signal
    resource: flow
    body: {input: {word: ho}}
    unlike_heat: {outputs.run: {word: ho}}
  - do: update
    set:
      resources.flow.properties.task_defaults: {timeout: 30}
      resources.thing.properties.input: {word: two}
      resources.trigger.properties.input: {word: parcel}
      resources.timer.properties.name: $(run)-clock
      resources.timer.properties.count: 3
  - do: delete
