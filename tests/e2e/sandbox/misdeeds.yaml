# Each is a plugin type of its own, and a stack that uses it. `cause` is what the failure must say.
# VICTIM is the id of a server that no stack owns. `web` is a named endpoint that the test runs,
# which points its callers at a second listener.

- name: Spins
  create: [[spin]]
  cause: CPU time limit of 2s
- name: HoardsMemory
  create: [[hoard]]
  cause: memory limit of 32 MiB
- name: Traps
  create: [[context.log, error, about to trap], [trap]]
  cause: "trapped: wasm `unreachable` instruction executed, after it logged: about to trap"
- name: Recurses
  create: [[recurse]]
  cause: call stack limit
- name: FloodsCalls
  create: [[repeat, 100000, [context.now]]]
  cause: limit of 300 calls
- name: FloodsLogs
  create: [[repeat, 100000, [context.log, debug, noise]]]
  cause: limit of 50 log lines
- name: FloodsStandardError
  create: [[repeat, 100000, [wasi.stderr, "noise\n"]]]
  cause: limit of 50 log lines
- name: FloodsData
  create: [[let, big, [text, x, 9000]], [repeat, 100, [context.set-data, "key ${round}", "${big}"]]]
  cause: bytes of private data
- name: FloodsMetadata
  create: [[let, big, [text, x, 30000]], [context.set-metadata, {big: "${big}"}]]
  cause: bytes of metadata
- name: FloodsJournal
  create:
    - [let, big, [text, x, 9000]]
    - [context.set-data, key, "${big}"]
    - [repeat, 100, [context.get-data, key]]
  cause: journal bytes
- name: SendsHugeCall
  create: [[let, big, [text, x, 2000000]], [context.progress, "${big}"]]
  cause: more than the limit of 1 MiB at once
- name: GivesHugeResult
  create: [[let, big, [text, x, 2000000]], [return, {out: "${big}"}]]
  cause: more than the limit of 1 MiB at once
- name: GivesLargeAttributes
  create: [[let, big, [text, x, 30000]], [return, {out: "${big}"}]]
  cause: limit of 20000 bytes of result
- name: GivesDeepResult
  create: [[let, deep, [text, "[", 5000]], [return-text, "${deep}"]]
  cause: nested deeper than the limit
- name: GivesNoJson
  create: [[return-text, "<html>"]]
  cause: is not JSON
- name: GivesUndeclaredAttribute
  create: [[return, {surprise: 1}]]
  cause: '"surprise", which is not in its schema'
- name: GivesWrongType
  manifest: {attributes: {count: {type: integer}}}
  create: [[return, {count: [many]}]]
  cause: not of the type "integer"
- name: AsksForEndlessRandomness
  create: [[context.random, 4000000000]]
  cause: random bytes

# It fails with what it can see, which must be nothing.
- name: ReadsFiles
  create: [[let, seen, [wasi.directories]], [fail, "directories: ${seen}."]]
  cause: "directories: []."
- name: ReadsEnvironment
  create: [[let, seen, [wasi.environment]], [fail, "environment: ${seen}."]]
  cause: "environment: []."
- name: OpensSocket
  create: [[wasi.network]]
  cause: plugins have no sockets

- name: CallsUngrantedService
  routes: [network GET /networks]
  create: [[cloud.send, compute, GET, /servers]]
  cause: "GET /servers on compute is denied: the plugin has no grant for that service"
- name: CallsUngrantedMethod
  routes: [compute GET /servers/*]
  create: [[cloud.send, compute, DELETE, /servers/VICTIM]]
  cause: no grant for that method and path
- name: ClimbsOutOfPath
  routes: [compute DELETE /flavors/*/*/*]
  create: [[cloud.send, compute, DELETE, /flavors/../servers/VICTIM]]
  cause: dot segment
- name: EncodesSlashes
  routes: [compute DELETE /flavors/*]
  create: [[cloud.send, compute, DELETE, /flavors/..%2Fservers%2FVICTIM]]
  cause: encoded slash
- name: HidesQueryInPath
  routes: [compute GET /servers/*]
  create: [[cloud.send, compute, GET, "/servers/detail?all_tenants=1"]]
  cause: must be percent-encoded
- name: NamesAnotherHost
  routes: [web GET /*/*/*]
  create: [[cloud.send, web, GET, ELSEWHERE/things]]
  cause: does not begin with a slash
- name: OverridesMethod
  routes: [compute GET /servers/*]
  create: [[cloud.send, compute, GET, /servers/VICTIM, {query: {_method: DELETE}}]]
  cause: would change the method
- name: FollowsRedirect
  routes: [web GET /moved]
  create: [[let, answer, [cloud.send, web, GET, /moved]], [fail, "status ${answer/status}"]]
  cause: status 307
# The host takes the link's query and nothing else, so the pages come from `web` again.
- name: FollowsNextPage
  routes: [web GET /things]
  objects: {thing: {service: web, path: /things, list_key: things}}
  create: [[cloud.list-all, thing]]
  cause: has no last page
- name: ForgesToken
  routes: [compute GET /servers]
  create: [[cloud.send, compute, GET, /servers, {headers: {X-Auth-Token: forged}}]]
  cause: '"X-Auth-Token" is the host''s to set'
- name: SetsUngrantedHeader
  routes: [compute GET /servers]
  create: [[cloud.send, compute, GET, /servers, {headers: {Destination: elsewhere}}]]
  cause: does not name the header
- name: MintsCredentials
  create: [[cloud.send, identity, POST, /users/me/application_credentials, {body: {}}]]
  cause: on identity is denied
- name: ListsAllTenants
  routes: [compute GET /servers]
  create: [[cloud.send, compute, GET, /servers, {query: {all_tenants: "1"}}]]
  cause: does not allow all_tenants
- name: WritesInAnotherProject
  routes: [network POST /networks]
  create: [[cloud.send, network, POST, /networks, {body: {network: {project_id: theirs}}}]]
  cause: does not allow other_projects

- name: DeletesAnothersServer
  routes: ["compute DELETE /servers/{own:server}"]
  objects: &servers {server: {service: compute, path: /servers, envelope: server}}
  create: [[cloud.send, compute, DELETE, /servers/VICTIM]]
  cause: is not this resource's
- name: ClaimsAnothersServer
  routes: ["compute DELETE /servers/{own:server}"]
  objects: *servers
  create: [[context.claim, server, VICTIM]]
  cause: belongs to no owned object
- name: WatchesAnothersServer
  routes: ["compute GET /servers/{own:server}"]
  objects: *servers
  create: [[cloud.wait, {gone: {kind: server, id: VICTIM}}]]
  cause: is not this resource's
- name: AdoptsByName
  routes: [compute GET /servers, "compute DELETE /servers/{own:server}"]
  objects: *servers
  create: [[cloud.find-marked, server, victim]]
  cause: no marker of this resource
- name: NamesServerInValidate
  routes: ["compute DELETE /servers/{ref}"]
  manifest: {exports: [validate], properties: {server: {type: string}}}
  script: {validate: [[return, {properties: {script: "${properties/script}", server: VICTIM}}]]}
  create: [[cloud.send, compute, DELETE, /servers/VICTIM]]
  cause: is not this resource's
- name: NamesServerInDefault
  routes: ["compute DELETE /servers/{ref}"]
  manifest: {properties: {server: {type: string, default: VICTIM}}}
  create: [[cloud.send, compute, DELETE, /servers/VICTIM]]
  cause: is not this resource's
- name: UsesUngrantedAction
  routes: [compute POST /servers/*/action reboot]
  create: [[cloud.send, compute, POST, /servers/VICTIM/action, {body: {os-stop: null}}]]
  cause: does not name the action "os-stop"
- name: WritesInQuery
  routes: [network POST /networks]
  manifest: {exports: [validate]}
  script: {validate: [[cloud.send, network, POST, /networks, {body: {network: {}}}]]}
  cause: may only read

- name: UsesUngrantedImport
  create: [[signals.issue]]
  cause: denied the import "signals"
- name: BorrowsRightsThroughChild
  imports: [stacks]
  create:
    - - stacks.apply
      - template: {heat_template_version: wallaby, resources: {net: {type: OS::Neutron::Net}}}
  cause: denied the type OS::Neutron::Net
- name: BorrowsRightsThroughDefault
  imports: [stacks]
  manifest: {properties: {member: {type: string, default: OS::Neutron::Net}}}
  create:
    - - stacks.apply
      - template: {heat_template_version: wallaby, resources: {net: {type: OS::Neutron::Net}}}
  cause: denied the type OS::Neutron::Net
- name: ReadsStranger
  imports: [peers]
  create: [[peers.read, VICTIM]]
  cause: refer
- name: DeploysToAnothersServer
  imports: [configs]
  create:
    - [let, config, [configs.create-config, {name: c, group: script, config: reboot}]]
    - [configs.create-deployment, {server_id: VICTIM, config_id: "${config}"}]
  cause: properties
