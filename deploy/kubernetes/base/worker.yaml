apiVersion: apps/v1
kind: Deployment
metadata:
  name: cronengine-notify-worker
  labels:
    app.kubernetes.io/name: cronengine-notify
    app.kubernetes.io/component: worker
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: cronengine-notify
      app.kubernetes.io/component: worker
  template:
    metadata:
      labels:
        app.kubernetes.io/name: cronengine-notify
        app.kubernetes.io/component: worker
      annotations:
        prometheus.io/scrape: 'true'
        prometheus.io/port: '9464'
    spec:
      # Keep this above NOTIFY_TIMEOUT_MS + 10 s, so that attempts in flight can finish.
      terminationGracePeriodSeconds: 30
      # A Service called redis or notify would otherwise inject variables that look like settings.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: cronengine-notify
              app.kubernetes.io/component: worker
      containers:
        - name: worker
          image: cronengine-notify:0.1.0
          args: [worker]
          ports:
            - name: http
              containerPort: 9464
          envFrom:
            - configMapRef:
                name: cronengine-notify
            - secretRef:
                name: cronengine-notify
          # Workers talk to strangers' servers, and have no use for the token.
          env:
            - { name: NOTIFY_ADMIN_TOKEN, value: '' }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 30
          # /healthz ignores Redis, since a restart cannot mend an outage.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 4
          resources:
            requests: { cpu: 500m, memory: 300Mi }
            limits: { cpu: '1', memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: cronengine-notify-worker
spec:
  maxUnavailable: 1
  # Every pod is unready while Redis is down, which must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: cronengine-notify
      app.kubernetes.io/component: worker
