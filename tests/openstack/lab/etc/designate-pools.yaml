- name: default
  description: The lab's bind9
  ns_records:
    - {hostname: ns1.lab.test., priority: 1}
  nameservers:
    - {host: 127.0.0.1, port: ${bind9_port}}
  targets:
    - type: bind9
      masters:
        - {host: 127.0.0.1, port: ${mdns_port}}
      options:
        host: 127.0.0.1
        port: ${bind9_port}
        rndc_host: 127.0.0.1
        rndc_port: ${rndc_port}
        rndc_config_file: ${etc}/designate/rndc.conf
        clean_zonefile: "true"
