# The base, with workers scaled on backlog. Needs KEDA 2.17 or later, and a Prometheus that scrapes the pods.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: cronengine-notify
resources:
  - ../base
  - scaled-object.yaml
patches:
  # The count is KEDA's now; left in, every apply would reset it.
  - target: { kind: Deployment, name: cronengine-notify-worker }
    patch: |
      - op: remove
        path: /spec/replicas
