# Each case holds series that must fire beside ones that must not.
rule_files: [alerts.yml]
tests:
  - name: one of 5,000 customers, beside 60 whose hooks died long ago, raises nothing until it spreads
    interval: 1m
    input_series:
      - { series: cronengine_notify_redis_up, values: 1x120 }
      - { series: cronengine_notify_customers, values: 5000x120 }
      - { series: cronengine_notify_troubled_customers, values: 60x4 61x84 75x30 }
      - { series: cronengine_notify_untold_incidents, values: 70x4 400x115 }
      - { series: 'cronengine_notify_shortage{shortage="provider_limit"}', values: 0x4 1x115 }
      - { series: cronengine_notify_full_channels, values: 0x4 3x115 }
      - { series: 'cronengine_notify_longest_wait_seconds{reason="busy"}', values: 0+60x120 }
      - { series: 'cronengine_notify_longest_wait_seconds{reason="retry_after"}', values: 0+60x120 }
      - { series: 'cronengine_notify_attempts_total{type="teams",outcome="failed"}', values: 0+90x120 }
      - { series: 'cronengine_notify_attempts_total{type="email",outcome="delivered"}', values: 0+10x120 }
      - { series: 'cronengine_notify_failed_deliveries_total{reason="http_status"}', values: 0+90x120 }
      - { series: 'cronengine_notify_refusals_total{reason="blocked_destination"}', values: 0+1x120 }
    promql_expr_test:
      - { expr: 'count_over_time(ALERTS[89m])', eval_time: 89m, exp_samples: [] }
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 101m
        exp_samples:
          - { labels: '{alertname="NotifyIncidentsUntold"}', value: 1 }
          - { labels: '{alertname="NotifyDeliveriesHeld"}', value: 1 }
          - { labels: '{alertname="NotifyAttemptsFailing"}', value: 1 }
          - { labels: '{alertname="NotifyDeliveriesFailing"}', value: 1 }
          - { labels: '{alertname="NotifyMessagesRefused"}', value: 1 }
          - { labels: '{alertname="NotifyBacklogFull"}', value: 1 }
          - { labels: '{alertname="NotifyWorkerShortage"}', value: 1 }

  - name: trouble is widespread in a small fleet, and while it lasts, but not in an empty one or by slow growth
    interval: 1m
    input_series:
      - { series: 'cronengine_notify_customers{namespace="small"}', values: '3x180' }
      - { series: 'cronengine_notify_troubled_customers{namespace="small"}', values: '1x180' }
      - { series: 'cronengine_notify_customers{namespace="lasting"}', values: '5000x180' }
      - { series: 'cronengine_notify_troubled_customers{namespace="lasting"}', values: '900x180' }
      - { series: 'cronengine_notify_customers{namespace="middling"}', values: '200x180' }
      - { series: 'cronengine_notify_troubled_customers{namespace="middling"}', values: '0x170 6x10' }
      - { series: 'cronengine_notify_customers{namespace="empty"}', values: '0x180' }
      - { series: 'cronengine_notify_troubled_customers{namespace="empty"}', values: '0x180' }
      - { series: 'cronengine_notify_customers{namespace="slow"}', values: '5000x180' }
      - { series: 'cronengine_notify_troubled_customers{namespace="slow"}', values: '0+0.1x180' }
    promql_expr_test:
      - expr: count by (namespace) (cronengine_notify:widespread_trouble)
        eval_time: 180m
        exp_samples:
          - { labels: '{namespace="small"}', value: 1 }
          - { labels: '{namespace="lasting"}', value: 1 }
          - { labels: '{namespace="middling"}', value: 1 }

  - name: one delivery that met a fault of ours, but not one that timed out
    interval: 1m
    input_series:
      - {
          series: 'cronengine_notify_failed_deliveries_total{namespace="ours",reason="internal_error"}',
          values: 0 1,
        }
      - {
          series: 'cronengine_notify_failed_deliveries_total{namespace="theirs",reason="timeout"}',
          values: 0 1,
        }
    alert_rule_test:
      - alertname: NotifyInternalError
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: warning, namespace: ours }
            exp_annotations:
              summary: A delivery has failed for a fault of the service.
              runbook_url: docs/runbooks.md#a-fault-of-ours

  - name: no workers, but not a short gap or one stale report
    interval: 1m
    input_series:
      - { series: 'cronengine_notify_workers{namespace="down"}', values: '0x10' }
      - { series: 'cronengine_notify_workers{namespace="restarted"}', values: 2 0 0 2x7 }
      - { series: 'cronengine_notify_workers{namespace="up",instance="a"}', values: '0x10' }
      - { series: 'cronengine_notify_workers{namespace="up",instance="b"}', values: 1x10 }
    alert_rule_test:
      - alertname: NotifyNoWorkers
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: critical, namespace: down }
            exp_annotations:
              summary: 'No worker is running, so nothing is delivered.'
              runbook_url: docs/runbooks.md#no-workers

  - name: a scheduler that has stopped, one that reports, and one that never has
    interval: 1m
    input_series:
      - { series: 'cronengine_notify_last_report_timestamp_seconds{namespace="stopped"}', values: 60x20 }
      - { series: 'cronengine_notify_last_report_timestamp_seconds{namespace="well"}', values: 1+60x20 }
      - { series: 'cronengine_notify_last_report_timestamp_seconds{namespace="events"}', values: '0x20' }
    alert_rule_test:
      - alertname: NotifyNoReports
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical, namespace: stopped }
            exp_annotations:
              summary: No run has been reported for 19m 0s.
              runbook_url: docs/runbooks.md#no-reports

  - name: jobs that are down with nobody told, and none
    interval: 1m
    input_series:
      - { series: 'cronengine_notify_troubled_customers{namespace="untold"}', values: 2x45 }
      - { series: 'cronengine_notify_customers{namespace="untold"}', values: 4x45 }
      - { series: 'cronengine_notify_troubled_customers{namespace="told"}', values: 2x45 }
      - { series: 'cronengine_notify_customers{namespace="told"}', values: 4x45 }
      - { series: 'cronengine_notify_untold_incidents{namespace="untold"}', values: 3x10 }
      - { series: 'cronengine_notify_untold_incidents{namespace="told"}', values: 3 3 0x8 }
    alert_rule_test:
      - alertname: NotifyIncidentsUntold
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, namespace: untold }
            exp_annotations:
              summary: Nobody has been told that 3 jobs are down.
              runbook_url: docs/runbooks.md#widespread-trouble

  - name: a full backlog, and none
    interval: 1m
    input_series:
      - { series: 'cronengine_notify_troubled_customers{namespace="full"}', values: 2x45 }
      - { series: 'cronengine_notify_customers{namespace="full"}', values: 4x45 }
      - { series: 'cronengine_notify_troubled_customers{namespace="well"}', values: 2x45 }
      - { series: 'cronengine_notify_customers{namespace="well"}', values: 4x45 }
      - { series: 'cronengine_notify_full_channels{namespace="full"}', values: 0 2 2 }
      - { series: 'cronengine_notify_full_channels{namespace="well"}', values: 0 0 0 }
    alert_rule_test:
      - alertname: NotifyBacklogFull
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: warning, namespace: full }
            exp_annotations:
              summary: Every-run events are being refused for 2 channels whose backlog is full.
              runbook_url: docs/runbooks.md#widespread-trouble

  - name: every process gone
    interval: 1m
    input_series:
      - { series: cronengine_notify_redis_up, values: 1x10 stale }
    alert_rule_test:
      - { alertname: NotifyMetricsMissing, eval_time: 15m, exp_alerts: [] }
      - alertname: NotifyMetricsMissing
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: 'No worker or admin is being scraped, so no other alert can fire.'
              runbook_url: docs/runbooks.md#no-workers

  - name: Redis lost by all, without a namespace label, but not by one or during a failover
    interval: 1m
    input_series:
      - { series: 'cronengine_notify_redis_up{instance="a"}', values: 1 0x20 }
      - { series: 'cronengine_notify_redis_up{instance="b"}', values: 1 0 1x5 0x10 }
    alert_rule_test:
      - { alertname: NotifyRedisDown, eval_time: 1m, exp_alerts: [] }
      - { alertname: NotifyRedisDown, eval_time: 7m, exp_alerts: [] }
      - alertname: NotifyRedisDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: 'No process can reach Redis, so nothing is accepted or delivered.'
              runbook_url: docs/runbooks.md#redis-is-down

  - name: an old backlog, which several reports do not add up to
    interval: 1m
    input_series:
      - { series: 'cronengine_notify_oldest_waiting_seconds{queue="inbox"}', values: 0+60x10 }
      - {
          series: 'cronengine_notify_oldest_waiting_seconds{queue="deliveries",instance="a"}',
          values: 100x10,
        }
      - {
          series: 'cronengine_notify_oldest_waiting_seconds{queue="deliveries",instance="b"}',
          values: 100x10,
        }
    alert_rule_test:
      - { alertname: NotifyBacklogOld, eval_time: 7m, exp_alerts: [] }
      - alertname: NotifyBacklogOld
        eval_time: 8m
        exp_alerts:
          - exp_labels: { severity: critical, queue: inbox }
            exp_annotations:
              summary: The oldest job in inbox has waited 8m 0s.
              runbook_url: docs/runbooks.md#workers-are-behind

  - name: a queue left paused, but not a short pause
    interval: 1m
    input_series:
      - { series: 'cronengine_notify_queue_paused{queue="inbox"}', values: 1x20 }
      - { series: 'cronengine_notify_queue_paused{queue="deliveries"}', values: 0x9 1x10 }
    alert_rule_test:
      - alertname: NotifyQueuePaused
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning, queue: inbox }
            exp_annotations:
              summary: The inbox queue is still paused.
              runbook_url: docs/runbooks.md#a-paused-queue

  - name: deliveries held long by a pace, but not briefly for a slot or long by their receiver
    interval: 1m
    input_series:
      - { series: 'cronengine_notify_troubled_customers', values: 2x45 }
      - { series: 'cronengine_notify_customers', values: 4x45 }
      - { series: 'cronengine_notify_longest_wait_seconds{reason="pace"}', values: 0+60x30 }
      - { series: 'cronengine_notify_longest_wait_seconds{reason="busy"}', values: 60x30 }
      - { series: 'cronengine_notify_longest_wait_seconds{reason="backoff"}', values: 7200x30 }
    alert_rule_test:
      - { alertname: NotifyDeliveriesHeld, eval_time: 20m, exp_alerts: [] }
      - alertname: NotifyDeliveriesHeld
        eval_time: 21m
        exp_alerts:
          - exp_labels: { severity: warning, reason: pace }
            exp_annotations:
              summary: A delivery that is held as pace is 21m 0s old.
              runbook_url: docs/runbooks.md#deliveries-are-held

  - name: half the invalid requests that get an address banned
    interval: 1m
    input_series:
      - { series: 'cronengine_notify_invalid_requests{type="discord"}', values: 100 4000 5200 }
    alert_rule_test:
      - { alertname: NotifyProviderBanNear, eval_time: 1m, exp_alerts: [] }
      - alertname: NotifyProviderBanNear
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: warning, type: discord }
            exp_annotations:
              summary: '5200 recent requests to discord were invalid, and sending there is slowed.'
              runbook_url: docs/runbooks.md#a-ban-is-near

  - name: one provider failing, but not a quiet type, a mostly healthy one or moved chats
    interval: 1m
    input_series:
      - { series: 'cronengine_notify_troubled_customers', values: 2x45 }
      - { series: 'cronengine_notify_customers', values: 4x45 }
      - { series: 'cronengine_notify_attempts_total{type="slack",outcome="retry"}', values: 0+30x30 }
      - { series: 'cronengine_notify_attempts_total{type="slack",outcome="delivered"}', values: 0+10x30 }
      - { series: 'cronengine_notify_attempts_total{type="discord",outcome="retry"}', values: 0+2x30 }
      - { series: 'cronengine_notify_attempts_total{type="webhook",outcome="retry"}', values: 0+40x30 }
      - { series: 'cronengine_notify_attempts_total{type="webhook",outcome="delivered"}', values: 0+60x30 }
      - { series: 'cronengine_notify_attempts_total{type="telegram",outcome="moved"}', values: 0+30x30 }
    alert_rule_test:
      - { alertname: NotifyAttemptsFailing, eval_time: 10m, exp_alerts: [] }
      - alertname: NotifyAttemptsFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, type: slack }
            exp_annotations:
              summary: 75% of slack attempts are failing.
              runbook_url: docs/runbooks.md#widespread-trouble

  - name: deliveries failing for good, but not a few, a small share or disabled channels
    interval: 1m
    input_series:
      - { series: 'cronengine_notify_troubled_customers', values: 2x45 }
      - { series: 'cronengine_notify_customers', values: 4x45 }
      - { series: 'cronengine_notify_troubled_customers{namespace="some"}', values: 2x45 }
      - { series: 'cronengine_notify_customers{namespace="some"}', values: 4x45 }
      - { series: 'cronengine_notify_troubled_customers{namespace="all"}', values: 2x45 }
      - { series: 'cronengine_notify_customers{namespace="all"}', values: 4x45 }
      - { series: 'cronengine_notify_troubled_customers{namespace="few"}', values: 2x45 }
      - { series: 'cronengine_notify_customers{namespace="few"}', values: 4x45 }
      - { series: 'cronengine_notify_troubled_customers{namespace="busy"}', values: 2x45 }
      - { series: 'cronengine_notify_customers{namespace="busy"}', values: 4x45 }
      - {
          series: 'cronengine_notify_failed_deliveries_total{namespace="some",reason="timeout"}',
          values: 0+2x40,
        }
      - { series: 'cronengine_notify_attempts_total{namespace="some",outcome="delivered"}', values: 0+8x40 }
      - {
          series: 'cronengine_notify_failed_deliveries_total{namespace="all",reason="timeout"}',
          values: 0+2x40,
        }
      - {
          series: 'cronengine_notify_failed_deliveries_total{namespace="few",reason="timeout"}',
          values: 0x20 3x20,
        }
      - {
          series: 'cronengine_notify_failed_deliveries_total{namespace="busy",reason="timeout"}',
          values: 0+2x40,
        }
      - { series: 'cronengine_notify_attempts_total{namespace="busy",outcome="delivered"}', values: 0+98x40 }
      - { series: 'cronengine_notify_failed_deliveries_total{reason="channel_disabled"}', values: 0+9x40 }
      - { series: 'cronengine_notify_failed_deliveries_total{reason="tenant_suspended"}', values: 0+9x40 }
      - { series: 'cronengine_notify_failed_deliveries_total{reason="cancelled"}', values: 0+9x40 }
    alert_rule_test:
      - alertname: NotifyDeliveriesFailing
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: warning, namespace: some }
            exp_annotations:
              summary: 20% of deliveries are failing for good.
              runbook_url: docs/runbooks.md#widespread-trouble
          - exp_labels: { severity: warning, namespace: all }
            exp_annotations:
              summary: 100% of deliveries are failing for good.
              runbook_url: docs/runbooks.md#widespread-trouble

  - name: one refusal, which clears, but not a counter that a restart reset
    interval: 1m
    input_series:
      - { series: 'cronengine_notify_refusals_total{reason="invalid_message"}', values: 0x4 1x30 }
      - { series: 'cronengine_notify_refusals_total{reason="unknown_channel"}', values: 7x2 0x30 }
      - { series: 'cronengine_notify_refusals_total{reason="channel_disabled"}', values: 0+1x30 }
      - { series: 'cronengine_notify_refusals_total{reason="tenant_suspended"}', values: 0+1x30 }
    alert_rule_test:
      - alertname: NotifyMessagesRefused
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: warning, reason: invalid_message }
            exp_annotations:
              summary: Intake has refused messages or channels as invalid_message.
              runbook_url: docs/runbooks.md#messages-are-refused
      - { alertname: NotifyMessagesRefused, eval_time: 25m, exp_alerts: [] }

  - name: a lasting shortage, but not a passing one
    interval: 1m
    input_series:
      - { series: 'cronengine_notify_shortage{shortage="resolver"}', values: 0 1x10 0x10 }
      - { series: 'cronengine_notify_shortage{shortage="descriptors"}', values: 0 1 1 0x20 }
    alert_rule_test:
      - { alertname: NotifyWorkerShortage, eval_time: 5m, exp_alerts: [] }
      - alertname: NotifyWorkerShortage
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: critical, shortage: resolver }
            exp_annotations:
              summary: Workers are postponing deliveries for the shortage resolver.
              runbook_url: docs/runbooks.md#a-fault-of-ours
      - { alertname: NotifyWorkerShortage, eval_time: 14m, exp_alerts: [] }

  - name: Redis filling, but not one without a limit
    interval: 1m
    input_series:
      - { series: 'cronengine_notify_redis_memory_used_bytes{namespace="limited"}', values: 65x9 75x9 85x9 }
      - { series: 'cronengine_notify_redis_memory_max_bytes{namespace="limited"}', values: 100x30 }
      - { series: 'cronengine_notify_redis_memory_used_bytes{namespace="unlimited"}', values: 500x30 }
      - { series: 'cronengine_notify_redis_memory_max_bytes{namespace="unlimited"}', values: '0x30' }
    alert_rule_test:
      - { alertname: NotifyRedisMemoryHigh, eval_time: 14m, exp_alerts: [] }
      - alertname: NotifyRedisMemoryHigh
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, namespace: limited }
            exp_annotations:
              summary: Redis uses 75% of its maxmemory; producers are refused above 80%.
              runbook_url: docs/runbooks.md#redis-is-filling
      - { alertname: NotifyRedisMemoryFull, eval_time: 19m, exp_alerts: [] }
      - alertname: NotifyRedisMemoryFull
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical, namespace: limited }
            exp_annotations:
              summary: 'Redis uses 85% of its maxmemory, and producers are being refused.'
              runbook_url: docs/runbooks.md#redis-is-filling
