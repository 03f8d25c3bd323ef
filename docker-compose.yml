# Copy .env.example to .env and fill in its three secrets first. See docs/deployment.md.
name: cronengine-notify

x-environment: &environment
  REDIS_URL: ${REDIS_URL:-redis://:${BUNDLED_REDIS_PASSWORD:-}@redis:6379}
  NOTIFY_ENCRYPTION_KEYS: ${NOTIFY_ENCRYPTION_KEYS:?set it in .env, to the output of openssl rand -base64 32}
  # Fixed inside the containers, whatever .env says, as the health checks and the published port rely on them.
  NOTIFY_HOST: 0.0.0.0
  NOTIFY_ADMIN_PORT: '3000'
  NOTIFY_WORKER_PORT: '9464'

x-service: &service
  build: .
  env_file:
    - path: .env
      required: false
  depends_on:
    redis:
      condition: service_healthy
  restart: unless-stopped
  # Keep this above NOTIFY_TIMEOUT_MS + 10 s, so that attempts in flight can finish.
  stop_grace_period: 30s
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ['no-new-privileges:true']
  mem_limit: 512m

# Compose restarts nothing for being unhealthy, so its checks can ask for readiness.
x-healthcheck: &healthcheck
  interval: 10s
  timeout: 5s
  start_period: 30s

services:
  redis:
    image: redis:8
    command:
      - redis-server
      - --requirepass
      - ${BUNDLED_REDIS_PASSWORD:?set it in .env, to the output of openssl rand -hex 24}
      - --appendonly
      - 'yes'
      - --appendfsync
      - always
      - --maxmemory
      - ${BUNDLED_REDIS_MAXMEMORY:-1gb}
      - --maxmemory-policy
      - noeviction
    environment:
      REDISCLI_AUTH: ${BUNDLED_REDIS_PASSWORD:-}
    volumes:
      - redis-data:/data
    restart: unless-stopped
    healthcheck:
      <<: *healthcheck
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]

  worker:
    <<: *service
    command: [worker]
    environment:
      <<: *environment
      # Workers talk to strangers' servers and have no use for the token in .env.
      NOTIFY_ADMIN_TOKEN: ''
    healthcheck:
      <<: *healthcheck
      test:
        [CMD, node, -e, "fetch('http://127.0.0.1:9464/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]

  admin:
    <<: *service
    command: [admin]
    environment:
      <<: *environment
      NOTIFY_ADMIN_TOKEN: ${NOTIFY_ADMIN_TOKEN:?set it in .env, to the output of openssl rand -hex 24}
      # These hold passwords that only workers need.
      NOTIFY_SMTP_URL: ''
      NOTIFY_PROXY_URL: ''
    ports:
      - 127.0.0.1:${NOTIFY_ADMIN_PORT:-3000}:3000
    healthcheck:
      <<: *healthcheck
      test:
        [CMD, node, -e, "fetch('http://127.0.0.1:3000/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]

volumes:
  redis-data:
