about: A wait takes late signals, waits again for a higher count, and fails on a signal of failure or at its time-out.
template:
  heat_template_version: wallaby
  resources:
    handle: {type: OS::Heat::WaitConditionHandle}
    ready:
      type: OS::Heat::WaitCondition
      properties: {handle: {get_resource: handle}, timeout: 300}
  outputs:
    data: {value: {get_attr: [ready, data]}}
steps:
  - {do: create, until: ready}
  - {do: signal, resource: handle}
  - {do: signal, resource: handle, body: {data: {port: 80}}}
  - {do: update, set: {resources.ready.properties.count: 3}, until: ready}
  - {do: signal, resource: handle, body: {id: db, status: FAILURE, reason: no disk}, fails: true}
  - {do: signal, resource: handle, body: {id: db, data: mended}, fails: true}
  - do: update
  - {do: update, set: {resources.ready.properties.timeout: 200}}
  - do: update
    set:
      resources.silent: {type: OS::Heat::WaitConditionHandle}
      resources.never: {type: OS::Heat::WaitCondition, properties: {handle: {get_resource: silent}, timeout: 2}}
    fails: true
  - do: delete
