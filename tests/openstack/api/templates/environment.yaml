parameters:
  number: 7
  password: from a file
parameter_defaults:
  flag: true
resource_registry:
  My::Pair: pair.yaml
