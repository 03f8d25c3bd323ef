# Pods rather than the Service: counters are each process's own, and a pod that has lost Redis must still be scraped.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: cronengine-notify
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: cronengine-notify
  podMetricsEndpoints:
    - port: http
      interval: 15s
