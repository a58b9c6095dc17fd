about: A guest ends a wait by a PUT to an object in Swift.
opaque_outputs: [url, curl]
template:
  heat_template_version: wallaby
  resources:
    handle: {type: OS::Heat::SwiftSignalHandle}
    ready: {type: OS::Heat::SwiftSignal, properties: {handle: {get_resource: handle}, timeout: 300}}
  outputs:
    url: {value: {get_attr: [handle, endpoint]}}
    curl: {value: {get_attr: [handle, curl_cli]}}
    token: {value: {get_attr: [handle, token]}}
    data: {value: {get_attr: [ready, data]}}
steps:
  - {do: create, until: ready}
  - {do: signal, method: PUT, url: $(attribute handle/endpoint), body: {status: SUCCESS, id: web, data: up}}
  - do: delete
