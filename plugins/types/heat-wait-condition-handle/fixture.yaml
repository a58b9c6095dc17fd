cases:
  - name: each way to signal
    updates:
      - {signal_transport: TEMP_URL_SIGNAL}
      - {signal_transport: ZAQAR_SIGNAL}
    signals: [status: SUCCESS]
untested:
  messaging GET /queues/{marked}: for the guest, through the host
  messaging /queues/{marked} header Client-ID: for the guest, through the host
  messaging /queues/{own:queue}/messages header Client-ID: for the guest, through the host
  messaging POST /queues/{own:queue}/messages: for the guest, through the host
  messaging GET /queues/{own:queue}/messages: only while a wait condition waits
  messaging DELETE /queues/{own:queue}/messages: only while a wait condition waits
  object-store GET /{marked}/**: only while a wait condition waits
