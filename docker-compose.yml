# docker compose run --rm api foldwise keys create --project default    # the API does not start without a key
# docker compose up --detach
# FOLDWISE_DASK_SCHEDULER=tcp://dask-scheduler:8786 docker compose --profile dask up --detach
name: foldwise

x-foldwise: &foldwise
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  volumes: [data:/data]
  # Any other FOLDWISE_* setting.
  env_file: [{path: .env, required: false}]

# `environment` overrides `env_file`, so every value under it is only a default.
x-store: &store
  FOLDWISE_DATABASE_URL: ${FOLDWISE_DATABASE_URL:-postgresql://foldwise:${POSTGRES_PASSWORD:-foldwise}@postgres:5432/foldwise}

x-checking: &checking
  interval: 10s
  timeout: 5s
  retries: 3
  start_period: 60s

services:
  postgres:
    image: postgres:17
    command: [postgres, -c, "max_connections=${POSTGRES_MAX_CONNECTIONS:-200}"]
    restart: unless-stopped
    environment:
      POSTGRES_USER: foldwise
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-foldwise}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      <<: *checking
      # Over TCP, since the server that sets up a new database listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, foldwise]

  api:
    <<: *foldwise
    command: [foldwise, serve, --host, 0.0.0.0, --port, "8000", --workers, "0"]
    environment: *store
    ports: ["${PUBLISH_AT:-127.0.0.1:8000}:8000"]
    depends_on: {postgres: {condition: service_healthy}}
    healthcheck:
      <<: *checking
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8000/healthz', trust_env=False).raise_for_status()"]

  worker:
    <<: *foldwise
    command: [foldwise, worker]
    environment:
      <<: *store
      FOLDWISE_DASK_SCHEDULER: ${FOLDWISE_DASK_SCHEDULER:-}
      FOLDWISE_HEARTBEAT_FILE: ${FOLDWISE_HEARTBEAT_FILE:-/tmp/heartbeat}
    depends_on: {postgres: {condition: service_healthy}}
    healthcheck:
      <<: *checking
      test: [CMD-SHELL, "find '${FOLDWISE_HEARTBEAT_FILE:-/tmp/heartbeat}' -mmin -1 | grep -q ."]

  dask-scheduler:
    <<: *foldwise
    profiles: [dask]
    env_file: []
    volumes: []
    command: [dask, scheduler, --host, dask-scheduler, --port, "8786", --no-dashboard, --dashboard-address, "127.0.0.1:8787"]
    healthcheck:
      <<: *checking
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8787/health', trust_env=False).raise_for_status()"]

  dask-worker:
    <<: *foldwise
    profiles: [dask]
    env_file: []
    volumes: []
    command: [dask, worker, "tcp://dask-scheduler:8786", --interface, eth0, --nworkers, "${DASK_PROCESSES:-2}", --nthreads, "1",
              --no-dashboard, --dashboard-address, "127.0.0.1:0"]
    depends_on: {dask-scheduler: {condition: service_healthy}}

volumes:
  data:
  database:
