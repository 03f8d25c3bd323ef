# Copy this folder beside itself, and put in your own values. See docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: cronengine-notify
resources:
  - ../base # or ../keda
# Without the Prometheus Operator, leave this out, and `labels` and `replacements` too.
components:
  - ../monitoring
images:
  - name: cronengine-notify
    newName: registry.example.com/cronengine-notify
    newTag: 0.1.0
configMapGenerator:
  - name: cronengine-notify
    behavior: merge
    literals:
      - NOTIFY_OWN_HOSTS=example.com
      - NOTIFY_EMAIL_FROM=Example <alerts@example.com>
    options:
      annotations:
        # Where your people read docs/runbooks.md. Each alert links to its section there.
        runbooks: https://git.example.com/cronengine-notify/blob/main/docs/runbooks.md
patches:
  # For a Redis outside the cluster.
  - target: { kind: NetworkPolicy, name: cronengine-notify-redis }
    patch: |
      - op: replace
        path: /spec/egress/0
        value: { to: [{ ipBlock: { cidr: 10.20.0.0/24 } }], ports: [{ port: 6379 }] }
# Whatever your Prometheus's podMonitorSelector and ruleSelector ask for.
labels:
  - pairs: { release: kube-prometheus-stack }
replacements:
  - source: { kind: ConfigMap, fieldPath: metadata.annotations.runbooks }
    targets:
      - select: { kind: PrometheusRule }
        fieldPaths: [spec.groups.*.rules.*.annotations.runbook_url]
        options: { delimiter: '#', index: 0 }
