format: 1
name: {{name}}
version: 0.1.0
types:
  - name: {{type}}
    description: One widget.
    properties:
      name: {type: string, description: Its name., required: true, update_allowed: true}
      size:
        type: integer
        description: How large it is.
        default: 1
        update_allowed: true
        constraints:
          - range: {min: 1}
      region: {type: string, description: Where it is., default: north}
    attributes:
      name: {type: string, description: Its name.}
    exports: [update, observe]
    capabilities:
      # `example` is a made-up service of the simulator's. For yours, use the name that the
      # operator will give it under [cloud.endpoints], here and in the code.
      objects:
        widget: {service: example, path: /widgets, list_key: widgets}
      # The host denies any other request.
      cloud:
        - {service: example, methods: [GET, POST], path: /widgets}
        - {service: example, methods: [GET, PUT, DELETE], path: "/widgets/{own:widget}"}
