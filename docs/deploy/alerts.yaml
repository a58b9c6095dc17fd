# Prometheus rules to start from. docs/watching.md explains the metrics.
groups:
  - name: cresset
    rules:
      - alert: CressetDown
        expr: up{job="cresset"} == 0
        for: 2m
        annotations:
          summary: A host does not answer.
      - alert: CressetStoreDown
        expr: cresset_store_up == 0
        for: 2m
        annotations:
          summary: The store does not answer. Look at its disk or its database.
      - alert: CressetServerErrors
        expr: sum(rate(cresset_http_requests_total{status=~"5.."}[10m])) / sum(rate(cresset_http_requests_total[10m])) > 0.02
        for: 10m
        annotations:
          summary: Over 2% of requests fail. The log has the causes.
      - alert: CressetOperationsFail
        expr: count(sum by (project) (increase(cresset_project_operations_total{result="failed"}[30m])) > 0) >= 5
        annotations:
          summary: Operations fail in five projects or more, so the cause is hardly in their templates.
      - alert: CressetCloudErrors
        expr: >-
          sum by (service) (rate(cresset_cloud_requests_total{status=~"5xx|none"}[10m]))
          / sum by (service) (rate(cresset_cloud_requests_total[10m])) > 0.1
        for: 10m
        annotations:
          summary: Over 10% of the requests to {{ $labels.service }} fail.
      - alert: CressetLostAnswers
        expr: sum by (service) (increase(cresset_doubts_total[30m])) > 10
        annotations:
          summary: Answers of {{ $labels.service }} get lost. Its gateway's time-out may be too short.
      - alert: CressetNotificationsWait
        expr: max by (receiver) (cresset_notification_delay_seconds) > 900
        annotations:
          summary: Notifications have waited 15 minutes for the {{ $labels.receiver }}.
      - alert: CressetProjectNearlyFull
        expr: cresset_project_stored_bytes / cresset_project_stored_quota_bytes > 0.9
        for: 30m
        annotations:
          summary: The project {{ $labels.project }} has used 90% of its room in the store.
