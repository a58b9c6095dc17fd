about: A delay and an access policy make nothing, and a policy must name resources that exist.
template:
  heat_template_version: wallaby
  resources:
    pause: {type: OS::Heat::Delay, properties: {min_wait: 0.5, max_jitter: 0.5, actions: [CREATE, DELETE]}}
    policy: {type: OS::Heat::AccessPolicy, properties: {AllowedResources: [pause]}}
steps:
  - do: create
  - do: update
    fails: true
    set: {resources.policy.properties.AllowedResources: [nothing]}
  - do: delete
