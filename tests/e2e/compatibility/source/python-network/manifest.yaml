format: 1
name: python-network
version: 0.1.0
types:
  - name: Example::Python::ScratchNetwork
    description: A network with a random name, labelled with the time after which it may be cleared away.
    properties:
      hours:
        type: integer
        description: How long it is needed.
        default: 24
        constraints:
          - range: {min: 1, max: 8760}
    attributes:
      name: {type: string, description: Its name.}
      expires: {type: string, description: When it may be cleared away.}
    capabilities:
      objects:
        network: {service: network, path: /networks, envelope: network, list_key: networks}
      cloud:
        - {service: network, methods: [GET, POST], path: /networks}
        - {service: network, methods: [DELETE], path: "/networks/{own:network}"}
