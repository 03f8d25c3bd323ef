apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: cronengine-notify-worker
spec:
  scaleTargetRef:
    name: cronengine-notify-worker
  # Never zero: only workers read the inbox and start retries.
  minReplicaCount: 2
  maxReplicaCount: 10
  # With Prometheus or Redis down the backlog is unknown, and the fleet keeps its size.
  fallback:
    failureThreshold: 3
    replicas: 2
    behavior: currentReplicasIfHigher
  triggers:
    - type: prometheus
      metricType: AverageValue
      metadata:
        serverAddress: http://prometheus.monitoring.svc:9090
        # Every pod reports the whole fleet's backlog, hence max. It leaves out what waits for a pace, a slot or a
        # retry, and a paused queue counts as empty: more workers would not help. The inbox and its stream have one
        # reader, so they ask for one more worker at most.
        query: >-
          max(cronengine_notify_backlog{namespace="cronengine-notify",queue="deliveries"})
          * (1 - (max(cronengine_notify_queue_paused{namespace="cronengine-notify",queue="deliveries"}) or vector(0)))
          + clamp_max(max(cronengine_notify_backlog{namespace="cronengine-notify",queue="inbox"}), 200)
          * (1 - (max(cronengine_notify_queue_paused{namespace="cronengine-notify",queue="inbox"}) or vector(0)))
        # Per worker. Attempts in flight count, so keep it below NOTIFY_CONCURRENCY.
        threshold: '200'
        ignoreNullValues: 'false'
