# The service, one worker, PostgreSQL and Redis, on one host. The images have not been built: the tests validate this
# file, and run its commands and health checks as plain processes.
#
#     cat > .env <<END
#     LASTGOOD_PROJECT=/srv/my-project
#     POSTGRES_PASSWORD=$(openssl rand -hex 24)
#     REDIS_PASSWORD=$(openssl rand -hex 24)
#     END
#     docker compose up --build --detach --wait api
#     echo "LASTGOOD_WORKER_TOKEN=$(docker compose exec -T api lastgood token create worker --scope work)" >> .env
#     docker compose up --build --detach
#     docker compose exec api lastgood token create me --scope admin
#
# LASTGOOD_PROJECT is the folder that holds lastgood.toml. The worker can read all of it, so keep .env elsewhere.
# The notifiers' secrets go in .env too, and so may these:
#
#     LASTGOOD_LISTEN           0.0.0.0:8000
#     LASTGOOD_WORKER_BASE      an image with your compilers, drivers, Python 3.11 and apt
#     LASTGOOD_WORKER_OPTIONS   --builds --device xpu:0
#     LASTGOOD_DEVICES          /dev/dri
#     LASTGOOD_DEVICE_GROUP     the number of the host's `render` group
#     LASTGOOD_SHM_SIZE         32gb
#     LASTGOOD_GRACE, LASTGOOD_HARDWARE and LASTGOOD_MACHINE, as the worker's options of those names
name: lastgood

x-broker: &broker redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0

x-lastgood: &lastgood
  init: true
  restart: unless-stopped
  stop_grace_period: 30s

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
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_healthy }
    networks: [default, database]
    # For the notifiers' secrets.
    env_file:
      - { path: .env, required: false }
    environment:
      LASTGOOD_DATABASE_URL: postgresql://lastgood:${POSTGRES_PASSWORD:?set it in .env}@postgres/lastgood
      LASTGOOD_BROKER_URL: *broker
      LASTGOOD_TOKEN: ${LASTGOOD_TOKEN:-}
    ports: ["${LASTGOOD_LISTEN:-127.0.0.1:8000}:8000"]
    volumes: [*project, "api:/data", "store:/data/store"]
    healthcheck:
      test: [CMD, python3, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s
      start_period: 60s

  # It runs other people's commits, so it gets a `work` token, and neither the database nor the store.
  worker:
    <<: *lastgood
    build:
      context: .
      dockerfile: docker/Dockerfile
      target: worker
      args: { BASE: "${LASTGOOD_WORKER_BASE:-python:3.11-slim-bookworm}" }
    command: lastgood worker --url http://api:8000 ${LASTGOOD_WORKER_OPTIONS:-}
    depends_on:
      api: { condition: service_healthy }
    # A list cannot be left empty by a variable, so the defaults grant what every container has.
    devices: ["${LASTGOOD_DEVICES:-/dev/null}"]
    group_add: ["${LASTGOOD_DEVICE_GROUP:-lastgood}"]
    # PyTorch's data loaders and collectives need far more than Docker's 64 MB.
    shm_size: ${LASTGOOD_SHM_SIZE:-8gb}
    # The grace, and 30 s more to hand the runs back.
    stop_grace_period: ${LASTGOOD_GRACE:-}30s
    environment:
      LASTGOOD_TOKEN: ${LASTGOOD_WORKER_TOKEN:-}
      LASTGOOD_BROKER_URL: *broker
      # A container's host name changes, and a metric's runs wait for the machine that began them.
      LASTGOOD_MACHINE: ${LASTGOOD_MACHINE:-compose}
      LASTGOOD_HARDWARE: ${LASTGOOD_HARDWARE:-}
      LASTGOOD_GRACE: ${LASTGOOD_GRACE:-}
    volumes: [*project, "worker:/data"]
    healthcheck:
      # Each slot writes this file when the service takes its heartbeat.
      test: [CMD-SHELL, 'find "$$LASTGOOD_HOME"/slots/*/heartbeat -mmin -1 -exec cat {} + | grep -qF "$$(uname -n)/"']
      interval: 10s
      start_period: 60s

  postgres:
    image: postgres:15
    restart: unless-stopped
    networks: [database]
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

networks:
  database: { internal: true }

volumes:
  api:
  worker:
  store:
  postgres:
