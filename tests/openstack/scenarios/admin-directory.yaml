about: A domain gets a project, a group and a user, whose roles and groups change.
admin: true
template:
  heat_template_version: wallaby
  resources:
    domain: {type: OS::Keystone::Domain, properties: {name: $(run)-sales}}
    project: {type: OS::Keystone::Project, properties: {domain: &domain {get_resource: domain}, tags: [shop]}}
    team: {type: OS::Keystone::Project, properties: {domain: *domain, parent: &project {get_resource: project}}}
    role: {type: OS::Keystone::Role, properties: {name: $(run)-auditor}}
    local: {type: OS::Keystone::Role, properties: {domain: *domain}}
    group:
      type: OS::Keystone::Group
      properties: {domain: *domain, roles: [{role: &role {get_resource: role}, project: *project}]}
    user:
      type: OS::Keystone::User
      properties:
        name: $(run)-robot
        domain: *domain
        password: a-long-secret
        default_project: *project
        groups: [get_resource: group]
        roles: [{role: reader, project: *project}]
    lent:
      type: OS::Keystone::UserRoleAssignment
      properties: {user: {get_resource: user}, roles: [{role: {get_resource: local}, project: {get_resource: team}}]}
    shared:
      type: OS::Keystone::GroupRoleAssignment
      properties: {group: {get_resource: group}, roles: [{role: reader, domain: *domain}]}
  outputs:
    name: {value: {get_attr: [user, name]}}
    parent: {value: {get_attr: [team, parent_id]}}
steps:
  - do: create
  - do: update
    set:
      resources.project.properties.description: The shop
      resources.role.properties.name: $(run)-inspector
      resources.user.properties.email: robot@example.org
      resources.user.properties.groups: []
      resources.user.properties.roles: [{role: *role, domain: *domain}]
      resources.shared.properties.roles: [{role: reader, project: {get_resource: team}}]
  - do: update
    why: Heat can delete only a domain that is disabled.
    set: {resources.domain.properties.enabled: false}
  - do: delete
