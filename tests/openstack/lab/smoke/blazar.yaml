heat_template_version: 2021-04-16
description: Blazar's types. Create it as admin.

resources:
  host:
    type: OS::Blazar::Host
    properties: {name: spare, extra_capability: {gpu: "true"}}
  hosts:
    type: OS::Blazar::Lease
    depends_on: host
    properties:
      name: smoke-hosts
      start_date: 2099-01-01 00:00
      end_date: 2099-01-02 00:00
      reservations:
        - {resource_type: "physical:host", min: 1, max: 1, hypervisor_properties: "", resource_properties: ""}
  instances:
    type: OS::Blazar::Lease
    depends_on: host
    properties:
      name: smoke-instances
      start_date: 2099-02-01 00:00
      end_date: 2099-02-02 00:00
      reservations:
        - {resource_type: "virtual:instance", amount: 1, vcpus: 1, memory_mb: 512, disk_gb: 1, affinity: false, resource_properties: ""}

outputs:
  status: {value: {get_attr: [hosts, status]}}
