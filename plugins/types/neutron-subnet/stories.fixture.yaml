starts:
  - {role: subnet, weight: 2, properties: {network: {$ref: network}, cidr: "10.{n}.0.0/24"}}
changes:
  - {cidr: "10.{n}.0.0/24"}
  - {name: one, tags: [a]}
  - {dns_nameservers: [192.0.2.1, 192.0.2.2]}
  - {enable_dhcp: false}
  - {host_routes: [{destination: 192.0.2.0/24, nexthop: 10.0.0.1}]}
  - {name: null, tags: null, dns_nameservers: null, enable_dhcp: null, host_routes: null}
by_hand:
  - name: add a tag
    send: {service: network, method: PUT, path: "/subnets/{id}/tags/by-hand"}
  - name: set a name server
    send: {service: network, method: PUT, path: "/subnets/{id}", body: {subnet: {dns_nameservers: [192.0.2.9]}}}
