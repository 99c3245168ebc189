# The service, one worker on the database, PostgreSQL and Redis, on one host. The images have not been built: the tests
# validate this file, and run its commands and health checks as plain processes.
#
#     cat > .env <<END
#     LASTGOOD_PROJECT=/srv/my-project
#     POSTGRES_PASSWORD=$(openssl rand -hex 24)
#     REDIS_PASSWORD=$(openssl rand -hex 24)
#     END
#     docker compose up --build --detach
#     docker compose exec api lastgood token create me --scope admin
#
# LASTGOOD_PROJECT is the folder that holds lastgood.toml. The notifiers' secrets go in .env too, and so may these:
#
#     LASTGOOD_LISTEN           0.0.0.0:8000
#     LASTGOOD_WORKER_BASE      an image with your compilers, drivers, Python 3.11 and apt
#     LASTGOOD_WORKER_OPTIONS   --builds --device xpu:0
#     LASTGOOD_DEVICES          /dev/dri
#     LASTGOOD_DEVICE_GROUP     the number of the host's `render` group
#     LASTGOOD_SHM_SIZE         32gb
#     LASTGOOD_GRACE, LASTGOOD_HARDWARE and LASTGOOD_MACHINE, as the worker's options of those names
name: lastgood

x-addresses: &addresses
  LASTGOOD_DATABASE_URL: postgresql://lastgood:${POSTGRES_PASSWORD:?set it in .env}@postgres/lastgood
  LASTGOOD_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0

x-lastgood: &lastgood
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

x-project: &project
  type: bind
  source: ${LASTGOOD_PROJECT:?set it in .env, to the folder that holds lastgood.toml}
  target: /project
  read_only: true

services:
  api:
    <<: *lastgood
    build: { context: ., dockerfile: docker/Dockerfile, target: service }
    command: [lastgood, serve, --host, 0.0.0.0, --port, "8000"]
    # For the notifiers' secrets. Workers run the commits, so they get none of these.
    env_file:
      - { path: .env, required: false }
    environment:
      <<: *addresses
      LASTGOOD_TOKEN: ${LASTGOOD_TOKEN:-}
    ports: ["${LASTGOOD_LISTEN:-127.0.0.1:8000}:8000"]
    volumes: [*project, "api:/data", "store:/data/store"]
    healthcheck:
      test: [CMD, python3, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s
      start_period: 60s

  worker:
    <<: *lastgood
    build:
      context: .
      dockerfile: docker/Dockerfile
      target: worker
      args: { BASE: "${LASTGOOD_WORKER_BASE:-python:3.11-slim-bookworm}" }
    command: lastgood worker ${LASTGOOD_WORKER_OPTIONS:-}
    # A list cannot be left empty by a variable, so the defaults grant what every container has.
    devices: ["${LASTGOOD_DEVICES:-/dev/null}"]
    group_add: ["${LASTGOOD_DEVICE_GROUP:-lastgood}"]
    # PyTorch's data loaders and collectives need far more than Docker's 64 MB.
    shm_size: ${LASTGOOD_SHM_SIZE:-8gb}
    # The grace, and 30 s more to hand the runs back.
    stop_grace_period: ${LASTGOOD_GRACE:-}30s
    environment:
      <<: *addresses
      # A container's host name changes, and a metric's runs wait for the machine that began them.
      LASTGOOD_MACHINE: ${LASTGOOD_MACHINE:-compose}
      LASTGOOD_HARDWARE: ${LASTGOOD_HARDWARE:-}
      LASTGOOD_GRACE: ${LASTGOOD_GRACE:-}
    volumes: [*project, "worker:/data", "store:/data/store"]
    healthcheck:
      # Each slot writes this file when the database takes its heartbeat.
      test: [CMD-SHELL, 'find "$$LASTGOOD_HOME"/slots/*/heartbeat -mmin -1 -exec cat {} + | grep -qF "$$(uname -n)/"']
      interval: 10s
      start_period: 60s

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: lastgood
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, lastgood]
      interval: 5s
      start_period: 60s

  # The service sends again whatever it loses, so it keeps nothing.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

volumes:
  api:
  worker:
  store:
  postgres:
