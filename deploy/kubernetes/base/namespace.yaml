apiVersion: v1
kind: Namespace
metadata:
  name: cronengine-notify
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
