# TRIGGERHUB_SECRET_KEY and POSTGRES_PASSWORD come from a .env file beside this one: see docs/how-to/deployment.md.
name: triggerhub

x-hub: &hub
  build: {context: .., dockerfile: deploy/Dockerfile}
  init: false  # The hub is its own init. Docker's would show these variables to jobs, in /proc/1/environ.
  restart: unless-stopped
  stop_grace_period: 45s  # Above TRIGGERHUB_SHUTDOWN_GRACE_SECONDS, with time to end what is left.
  environment:
    TRIGGERHUB_DATABASE_URL: postgresql://triggerhub:${POSTGRES_PASSWORD:?}@postgres/triggerhub
    TRIGGERHUB_BROKER_URL: redis://redis/0
    TRIGGERHUB_SECRET_KEY: ${TRIGGERHUB_SECRET_KEY:?}
    TRIGGERHUB_URL: ${TRIGGERHUB_URL:-http://127.0.0.1:8787}
    TRIGGERHUB_LOG_FORMAT: json
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_started}

services:
  web:
    <<: *hub
    command: [web, --host, 0.0.0.0]
    ports: ["127.0.0.1:8787:8787"]
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8787/readyz')"]
      interval: 10s

  worker:
    <<: *hub
    command: [worker]
    deploy: {replicas: 3}

  beat:
    <<: *hub
    command: [beat]
    deploy: {replicas: 2}

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: triggerhub
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, triggerhub]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]  # It holds nothing worth keeping.

volumes:
  database:
