# Only the API is published, on loopback. For another address, set both
# SEMIDUAL_PUBLISHED_HOST and SEMIDUAL_TOKEN. Any other setting goes in .env too.

x-semidual: &semidual
  build: .
  restart: unless-stopped
  init: true
  env_file:
    - { path: .env, required: false }
  environment:
    SEMIDUAL_DATABASE_URL: postgresql://semidual@postgres:5432/semidual
    PGPASSWORD: ${POSTGRES_PASSWORD:-semidual} # Outside the URL, it may hold any character.
    SEMIDUAL_BROKER_URL: redis://redis:6379/0
    SEMIDUAL_PUBLISHED_HOST: ${SEMIDUAL_PUBLISHED_HOST:-127.0.0.1}
    SEMIDUAL_TOKEN: ${SEMIDUAL_TOKEN:-}
    OMP_NUM_THREADS: "1" # One core for each worker, however many there are.
  volumes:
    - downloads:/home/semidual/.cache

services:
  api:
    <<: *semidual
    command: semidual serve --host 0.0.0.0 --port 8000 --workers 0
    ports:
      - ${SEMIDUAL_PUBLISHED_HOST:-127.0.0.1}:8000:8000
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_healthy }
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 5s
      start_period: 60s

  worker:
    <<: *semidual
    command: semidual worker --pulse /tmp/pulse
    healthcheck:
      test: [CMD, python, -c, "import os, time; assert time.time() < os.stat('/tmp/pulse').st_mtime + 30"]
      interval: 10s
    depends_on:
      api: { condition: service_healthy } # By then it has migrated the database.

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: semidual
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-semidual}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, semidual]
      interval: 5s
      start_period: 60s

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""] # Messages only wake workers, so none needs keeping.
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  database:
  downloads:
