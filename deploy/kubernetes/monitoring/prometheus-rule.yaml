# Made from deploy/prometheus/alerts.yml by `npm run schemas`. Do not edit.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: cronengine-notify
spec:
  groups:
    - name: cronengine-notify
      rules:
        - record: cronengine_notify:troubled_customers
          expr: max by (namespace) (cronengine_notify_troubled_customers)
        - record: cronengine_notify:widespread_trouble
          expr: |
            (cronengine_notify:troubled_customers > 0) >= max by (namespace) (cronengine_notify_customers) / 10
            or cronengine_notify:troubled_customers - min_over_time(cronengine_notify:troubled_customers[1h])
              >= 5 + max by (namespace) (cronengine_notify_customers) / 1000
        - alert: NotifyNoWorkers
          expr: max by (namespace) (cronengine_notify_workers) == 0
          for: 2m
          labels:
            severity: critical
          annotations:
            summary: No worker is running, so nothing is delivered.
            runbook_url: docs/runbooks.md#no-workers
        - alert: NotifyMetricsMissing
          expr: absent(cronengine_notify_redis_up)
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: No worker or admin is being scraped, so no other alert can fire.
            runbook_url: docs/runbooks.md#no-workers
        - alert: NotifyRedisDown
          expr: max by (namespace) (cronengine_notify_redis_up) == 0
          for: 2m
          labels:
            severity: critical
          annotations:
            summary: No process can reach Redis, so nothing is accepted or delivered.
            runbook_url: docs/runbooks.md#redis-is-down
        - alert: NotifyBacklogOld
          expr: max by (namespace, queue) (cronengine_notify_oldest_waiting_seconds) > 120
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: The oldest job in {{ $labels.queue }} has waited {{ $value | humanizeDuration }}.
            runbook_url: docs/runbooks.md#workers-are-behind
        - alert: NotifyNoReports
          expr: time() - max by (namespace) (cronengine_notify_last_report_timestamp_seconds > 0) > 900
          labels:
            severity: critical
          annotations:
            summary: No run has been reported for {{ $value | humanizeDuration }}.
            runbook_url: docs/runbooks.md#no-reports
        - alert: NotifyIncidentsUntold
          expr: |
            max by (namespace) (cronengine_notify_untold_incidents) > 0
            and on (namespace) cronengine_notify:widespread_trouble
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: Nobody has been told that {{ $value }} jobs are down.
            runbook_url: docs/runbooks.md#widespread-trouble
        - alert: NotifyQueuePaused
          expr: max by (namespace, queue) (cronengine_notify_queue_paused) == 1
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: The {{ $labels.queue }} queue is still paused.
            runbook_url: docs/runbooks.md#a-paused-queue
        - alert: NotifyDeliveriesHeld
          expr: |
            max by (namespace, reason) (cronengine_notify_longest_wait_seconds{reason=~"pace|busy"}) > 900
            and on (namespace) cronengine_notify:widespread_trouble
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: A delivery that is held as {{ $labels.reason }} is {{ $value | humanizeDuration }} old.
            runbook_url: docs/runbooks.md#deliveries-are-held
        - alert: NotifyProviderBanNear
          expr: max by (namespace, type) (cronengine_notify_invalid_requests{type="discord"}) > 5000
          labels:
            severity: warning
          annotations:
            summary: '{{ $value }} recent requests to {{ $labels.type }} were invalid, and sending there is slowed.'
            runbook_url: docs/runbooks.md#a-ban-is-near
        - alert: NotifyWorkerShortage
          expr: |
            max by (namespace, shortage) (cronengine_notify_shortage{shortage!="provider_limit"}) == 1
            or max by (namespace, shortage) (cronengine_notify_shortage) == 1
              and on (namespace) cronengine_notify:widespread_trouble
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: Workers are postponing deliveries for the shortage {{ $labels.shortage }}.
            runbook_url: docs/runbooks.md#a-fault-of-ours
        - alert: NotifyAttemptsFailing
          expr: |
            sum by (namespace, type) (rate(cronengine_notify_attempts_total{outcome=~"retry|failed|gone"}[10m]))
              / sum by (namespace, type) (rate(cronengine_notify_attempts_total[10m])) > 0.5
            and sum by (namespace, type) (increase(cronengine_notify_attempts_total[10m])) >= 50
            and on (namespace) cronengine_notify:widespread_trouble
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: '{{ $value | humanizePercentage }} of {{ $labels.type }} attempts are failing.'
            runbook_url: docs/runbooks.md#widespread-trouble
        - alert: NotifyDeliveriesFailing
          expr: |
            sum by (namespace) (rate(cronengine_notify_failed_deliveries_total{reason!~"channel_disabled|tenant_suspended|cancelled"}[30m]))
              / sum by (namespace) (
                rate(cronengine_notify_failed_deliveries_total{reason!~"channel_disabled|tenant_suspended|cancelled"}[30m])
                or rate(cronengine_notify_attempts_total{outcome="delivered"}[30m])
              ) > 0.1
            and sum by (namespace) (
              increase(cronengine_notify_failed_deliveries_total{reason!~"channel_disabled|tenant_suspended|cancelled"}[30m])
            ) >= 10
            and on (namespace) cronengine_notify:widespread_trouble
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: '{{ $value | humanizePercentage }} of deliveries are failing for good.'
            runbook_url: docs/runbooks.md#widespread-trouble
        - alert: NotifyInternalError
          expr: sum by (namespace) (increase(cronengine_notify_failed_deliveries_total{reason="internal_error"}[15m])) > 0
          labels:
            severity: warning
          annotations:
            summary: A delivery has failed for a fault of the service.
            runbook_url: docs/runbooks.md#a-fault-of-ours
        - alert: NotifyMessagesRefused
          expr: |
            sum by (namespace, reason) (increase(cronengine_notify_refusals_total{reason=~"invalid_message|unknown_channel|internal_error"}[15m])) > 0
            or sum by (namespace, reason) (increase(cronengine_notify_refusals_total{reason=~"invalid_channel|blocked_destination"}[15m])) > 0
              and on (namespace) cronengine_notify:widespread_trouble
          labels:
            severity: warning
          annotations:
            summary: Intake has refused messages or channels as {{ $labels.reason }}.
            runbook_url: docs/runbooks.md#messages-are-refused
        - alert: NotifyBacklogFull
          expr: |
            max by (namespace) (cronengine_notify_full_channels) > 0
            and on (namespace) cronengine_notify:widespread_trouble
          labels:
            severity: warning
          annotations:
            summary: Every-run events are being refused for {{ $value }} channels whose backlog is full.
            runbook_url: docs/runbooks.md#widespread-trouble
        - alert: NotifyRedisMemoryHigh
          expr: |
            max by (namespace) (
              cronengine_notify_redis_memory_used_bytes / (cronengine_notify_redis_memory_max_bytes > 0)
            ) > 0.7
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: Redis uses {{ $value | humanizePercentage }} of its maxmemory; producers are refused above 80%.
            runbook_url: docs/runbooks.md#redis-is-filling
        - alert: NotifyRedisMemoryFull
          expr: |
            max by (namespace) (
              cronengine_notify_redis_memory_used_bytes / (cronengine_notify_redis_memory_max_bytes > 0)
            ) > 0.8
          labels:
            severity: critical
          annotations:
            summary: Redis uses {{ $value | humanizePercentage }} of its maxmemory, and producers are being refused.
            runbook_url: docs/runbooks.md#redis-is-filling
