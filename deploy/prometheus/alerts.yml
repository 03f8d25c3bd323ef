# Every process reports the fleet's gauges alike, hence max. Counters are each process's own, hence sum.
# `namespace` keeps fleets apart where there are several; the rules also work without that label.
groups:
  - name: cronengine-notify
    rules:
      - alert: NotifyNoWorkers
        expr: max by (namespace) (cronengine_notify_workers) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No worker is running, so nothing is delivered.

      - alert: NotifyMetricsMissing
        expr: absent(cronengine_notify_redis_up)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No worker or admin is being scraped, so no other alert can fire.

      - alert: NotifyRedisDown
        expr: max by (namespace) (cronengine_notify_redis_up) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No process can reach Redis, so nothing is accepted or delivered.

      - alert: NotifyBacklogOld
        expr: max by (namespace, queue) (cronengine_notify_oldest_waiting_seconds) > 120
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: The oldest job in {{ $labels.queue }} has waited {{ $value | humanizeDuration }}.

      # A scheduler that has stopped looks like a day with no failure. 0 is for a fleet that is sent only events.
      - alert: NotifyNoReports
        expr: time() - max by (namespace) (cronengine_notify_last_report_timestamp_seconds > 0) > 900
        labels: { severity: critical }
        annotations:
          summary: No run has been reported for {{ $value | humanizeDuration }}.

      - alert: NotifyIncidentsUntold
        expr: max by (namespace) (cronengine_notify_untold_incidents) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Nobody has been told that {{ $value }} jobs are down.

      - alert: NotifyQueuePaused
        expr: max by (namespace, queue) (cronengine_notify_queue_paused) == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The {{ $labels.queue }} queue is still paused.

      # The other reasons are the receiver's doing, or are told by NotifyBacklogOld. Digests or a higher limit help here.
      - alert: NotifyDeliveriesHeld
        expr: max by (namespace, reason) (cronengine_notify_longest_wait_seconds{reason=~"pace|busy"}) > 900
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A delivery that is held as {{ $labels.reason }} is {{ $value | humanizeDuration }} old.

      # Discord bans an address at 10,000.
      - alert: NotifyProviderBanNear
        expr: max by (namespace, type) (cronengine_notify_invalid_requests{type="discord"}) > 5000
        labels: { severity: warning }
        annotations:
          summary: '{{ $value }} recent requests to {{ $labels.type }} were invalid, and sending there is slowed.'

      # These sends count as no attempt, so the two alerts below do not see them.
      - alert: NotifyWorkerShortage
        expr: sum by (namespace, shortage) (increase(cronengine_notify_postponed_total[2m])) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Workers are postponing deliveries for lack of {{ $labels.shortage }}.

      # The least count keeps one broken receiver on a quiet fleet from raising this.
      - alert: NotifyAttemptsFailing
        expr: |
          sum by (namespace, type) (rate(cronengine_notify_attempts_total{outcome=~"retry|failed|gone"}[10m]))
            / sum by (namespace, type) (rate(cronengine_notify_attempts_total[10m])) > 0.5
          and sum by (namespace, type) (increase(cronengine_notify_attempts_total[10m])) >= 50
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: '{{ $value | humanizePercentage }} of {{ $labels.type }} attempts are failing.'

      # A disabled channel's deliveries, and a suspended tenant's, fail because an operator chose so.
      - alert: NotifyDeliveriesFailing
        expr: |
          sum by (namespace) (rate(cronengine_notify_failed_deliveries_total{reason!~"channel_disabled|tenant_suspended"}[30m]))
            / sum by (namespace) (
              rate(cronengine_notify_failed_deliveries_total{reason!~"channel_disabled|tenant_suspended"}[30m])
              or rate(cronengine_notify_attempts_total{outcome="delivered"}[30m])
            ) > 0.1
          and sum by (namespace) (
            increase(cronengine_notify_failed_deliveries_total{reason!~"channel_disabled|tenant_suspended"}[30m])
          ) >= 10
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $value | humanizePercentage }} of deliveries are failing for good.'

      # A producer that writes to the inbox gets no answer, so even one refusal is worth telling.
      - alert: NotifyMessagesRefused
        expr: |
          sum by (namespace, reason) (increase(cronengine_notify_refusals_total{reason!~"channel_disabled|tenant_suspended|backlog_full"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Intake has refused messages or channels as {{ $labels.reason }}.

      # Read from Redis, so that it also shows what the library has refused in a scheduler's own process.
      - alert: NotifyBacklogFull
        expr: max by (namespace) (cronengine_notify_full_channels) > 0
        labels: { severity: warning }
        annotations:
          summary: Every-run events are being refused for {{ $value }} channels whose backlog is full.

      - alert: NotifyRedisMemoryHigh
        expr: |
          max by (namespace) (
            cronengine_notify_redis_memory_used_bytes / (cronengine_notify_redis_memory_max_bytes > 0)
          ) > 0.7
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Redis uses {{ $value | humanizePercentage }} of its maxmemory; producers are refused above 80%.

      - alert: NotifyRedisMemoryFull
        expr: |
          max by (namespace) (
            cronengine_notify_redis_memory_used_bytes / (cronengine_notify_redis_memory_max_bytes > 0)
          ) > 0.8
        labels: { severity: critical }
        annotations:
          summary: Redis uses {{ $value | humanizePercentage }} of its maxmemory, and producers are being refused.
