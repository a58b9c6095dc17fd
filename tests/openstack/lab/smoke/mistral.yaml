heat_template_version: 2021-04-16
description: Mistral's types, and Zaqar's trigger.

parameters:
  revision: {type: number, default: 1, description: Change it to update what can be updated.}

resources:
  workflow:
    type: OS::Mistral::Workflow
    properties:
      type: direct
      input: {word: {get_param: revision}}
      output: {word: <% $.word %>}
      tasks: [{name: echo, action: std.echo output=<% $.word %>}]
  timer:
    type: OS::Mistral::CronTrigger
    properties: {pattern: "* * * * *", workflow: {name: {get_resource: workflow}, input: {word: tick}}}
  external:
    type: OS::Mistral::ExternalResource
    properties:
      input: {word: {get_param: revision}}
      actions:
        CREATE: {workflow: {get_resource: workflow}}
        UPDATE: {workflow: {get_resource: workflow}}
        DELETE: {workflow: {get_resource: workflow}}
  queue:
    type: OS::Zaqar::Queue
  trigger:
    type: OS::Zaqar::MistralTrigger
    properties:
      queue_name: {get_resource: queue}
      workflow_id: {get_resource: workflow}
      input: {word: {get_param: revision}}

outputs:
  result: {value: {get_attr: [external, output]}}
