# The manifest of the tests' scriptable component, which has every import and export of the world.
format: 1
name: puppet
version: 1.0.0
types:
  - name: Test::Puppet
    properties:
      script: {type: string, update_allowed: true}
    attributes:
      out: {}
    exports:
      - validate
      - plan
      - order
      - observe
      - attribute
      - upgrade-state
      - update
      - import-existing
      - suspend
      - resume
      - snapshot
      - restore
      - delete-snapshot
      - prepare-replace
      - undo-replace
      - signal
