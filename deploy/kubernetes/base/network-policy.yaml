# A second wall behind the egress guard. Whatever these policies do not allow is denied.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: cronengine-notify
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: cronengine-notify
  policyTypes: [Ingress, Egress]
  ingress:
    # Prometheus.
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
      ports:
        - port: http
  egress:
    - to:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: kube-system
          podSelector:
            matchLabels:
              k8s-app: kube-dns
      ports:
        - { protocol: UDP, port: 53 }
        - { protocol: TCP, port: 53 }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: cronengine-notify-redis
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: cronengine-notify
  policyTypes: [Egress]
  egress:
    # Redis and Sentinel pods in this namespace. Patch this rule if your Redis is elsewhere.
    - to:
        - podSelector:
            matchExpressions:
              - { key: app.kubernetes.io/name, operator: In, values: [redis, valkey] }
      ports:
        - port: 6379
        - port: 26379
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: cronengine-notify-admin
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: cronengine-notify
      app.kubernetes.io/component: admin
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              cronengine.com/notify-client: 'true'
      ports:
        - port: http
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: cronengine-notify-worker
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: cronengine-notify
      app.kubernetes.io/component: worker
  policyTypes: [Egress]
  egress:
    # The public internet, on any TCP port, since a webhook's URL may name one.
    # A mail relay or a proxy at a private address needs a rule of its own.
    - ports:
        - protocol: TCP
      to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except:
              - 0.0.0.0/8
              - 10.0.0.0/8
              - 100.64.0.0/10
              - 127.0.0.0/8
              - 168.63.129.16/32 # Azure's host agent
              - 169.254.0.0/16 # link-local, with the clouds' metadata services
              - 172.16.0.0/12
              - 192.0.0.0/24
              - 192.0.2.0/24
              - 192.31.196.0/24
              - 192.52.193.0/24
              - 192.88.99.0/24
              - 192.168.0.0/16
              - 192.175.48.0/24
              - 198.18.0.0/15
              - 198.51.100.0/24
              - 203.0.113.0/24
              - 224.0.0.0/4
              - 240.0.0.0/4
        - ipBlock:
            cidr: 2000::/3
            except:
              - 2001::/23
              - 2001:db8::/32
              - 2002::/16
              - 2620:4f:8000::/48
              - 3fff::/20
