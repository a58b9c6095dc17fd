cases:
  - signals:
      - {Status: SUCCESS, Reason: done, UniqueId: one, Data: ready}
