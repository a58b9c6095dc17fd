cases:
  - name: from an image
    properties: {size: 1, image: cirros, volume_type: __DEFAULT__, read_only: true}
    updates:
      - {size: 2, name: ledger, metadata: {tier: gold}, read_only: false}
untested:
  block-storage GET /messages: only after a failure
  image GET /images/{ref}: only for an image that is given by its id
  block-storage POST /volumes/{own:volume}/action os-retype: &retype only an admin can make a second volume type
  block-storage GET /types: *retype
  block-storage GET /types/*: *retype
  compute GET /servers/*/os-volume_attachments/{own:volume}: &attached only once another resource has attached it
  compute DELETE /servers/*/os-volume_attachments/{own:volume}: *attached
  compute POST /servers/*/os-volume_attachments: *attached
