# Needs a Redis and the Secret `cronengine-notify`, neither of which is here. See docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: cronengine-notify
resources:
  - namespace.yaml
  - worker.yaml
  - admin.yaml
  - network-policy.yaml
# A generated name changes with the content, so changing a setting rolls the pods.
configMapGenerator:
  - name: cronengine-notify
    literals:
      - NOTIFY_HOST=0.0.0.0
      - NOTIFY_ADMIN_PORT=3000
      - NOTIFY_WORKER_PORT=9464
      - NOTIFY_TIMEOUT_MS=10000
