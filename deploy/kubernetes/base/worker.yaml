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
          # Key by key, as the Secret also holds the admin token, which workers must not have.
          env:
            - name: REDIS_URL
              valueFrom:
                secretKeyRef: { name: cronengine-notify, key: REDIS_URL }
            - name: REDIS_SENTINEL_PASSWORD
              valueFrom:
                secretKeyRef: { name: cronengine-notify, key: REDIS_SENTINEL_PASSWORD, optional: true }
            - name: NOTIFY_ENCRYPTION_KEYS
              valueFrom:
                secretKeyRef: { name: cronengine-notify, key: NOTIFY_ENCRYPTION_KEYS }
            - name: NOTIFY_SMTP_URL
              valueFrom:
                secretKeyRef: { name: cronengine-notify, key: NOTIFY_SMTP_URL, optional: true }
            - name: NOTIFY_PROXY_URL
              valueFrom:
                secretKeyRef: { name: cronengine-notify, key: NOTIFY_PROXY_URL, optional: true }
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
