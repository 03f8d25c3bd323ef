apiVersion: apps/v1
kind: Deployment
metadata:
  name: cronengine-notify-admin
  labels:
    app.kubernetes.io/name: cronengine-notify
    app.kubernetes.io/component: admin
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: cronengine-notify
      app.kubernetes.io/component: admin
  template:
    metadata:
      labels:
        app.kubernetes.io/name: cronengine-notify
        app.kubernetes.io/component: admin
      annotations:
        prometheus.io/scrape: 'true'
        prometheus.io/port: '3000'
    spec:
      # Keep this above NOTIFY_TIMEOUT_MS + 10 s + the preStop pause.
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
              app.kubernetes.io/component: admin
      containers:
        - name: admin
          image: cronengine-notify:0.1.0
          args: [admin]
          ports:
            - name: http
              containerPort: 3000
          envFrom:
            - configMapRef:
                name: cronengine-notify
            - secretRef:
                name: cronengine-notify
          # These hold passwords that only workers need.
          env:
            - { name: NOTIFY_SMTP_URL, value: '' }
            - { name: NOTIFY_PROXY_URL, value: '' }
          # Requests keep coming until the Service has dropped this pod.
          lifecycle:
            preStop:
              exec:
                command: [sleep, '5']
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
            requests: { cpu: 100m, memory: 200Mi }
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
  name: cronengine-notify-admin
spec:
  maxUnavailable: 1
  # Every pod is unready while Redis is down, which must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: cronengine-notify
      app.kubernetes.io/component: admin
---
apiVersion: v1
kind: Service
metadata:
  name: cronengine-notify-admin
spec:
  selector:
    app.kubernetes.io/name: cronengine-notify
    app.kubernetes.io/component: admin
  ports:
    - name: http
      port: 3000
      targetPort: http
