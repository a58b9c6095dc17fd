cases:
  - properties: {AvailabilityZone: nova, Size: 1, Tags: [{Key: tier, Value: gold}]}
untested:
  block-storage GET /messages: only after a failure
  block-storage GET /backups/{ref}: &backup only with SnapshotId, and no type makes a backup
  block-storage PUT /volumes/{own:volume}: *backup
  block-storage PUT /volumes/{own:volume}/metadata: *backup
  block-storage POST /backups: &policy only under the Snapshot deletion policy
  block-storage GET /backups/detail: *policy
  block-storage GET /backups/{own:backup}: *policy
  block-storage DELETE /backups/{own:backup}: *policy
  block-storage DELETE /volumes/{own:volume}/metadata/cresset_marker: *policy
