# cresset plugin test --real-service rabbitmq
cases:
  - properties: {name: orders & returns}
    updates:
      - {tracing: true}
      - {name: null}
