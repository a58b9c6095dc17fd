starts:
  - role: eip
changes:
  - {InstanceId: {$ref: guest, sole: address}}
  - {InstanceId: null}
