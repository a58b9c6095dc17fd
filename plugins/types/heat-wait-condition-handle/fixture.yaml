cases:
  - name: each way to signal
    updates:
      - {signal_transport: TEMP_URL_SIGNAL}
      - {signal_transport: ZAQAR_SIGNAL}
    signals: [status: SUCCESS]
