# A team's deployment on one host. Copy .env.example to .env, then: docker compose up -d --build
name: synapsed

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: &logging
    driver: local

x-synapsed: &synapsed
  <<: *confined
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true
  tmpfs: [/tmp]
  networks: [default, data]
  # Replicas and the ingest worker share SQLite files and locks, so they share a host.
  volumes:
    - store:/data
    - type: bind
      source: ${REPOSITORIES:?Set it in .env to the folder that holds the repositories}
      target: /repositories
      read_only: true

x-query: &query
  <<: *synapsed
  command: [query]
  environment:
    SYNAPSE_DATABASE_URL: postgresql://synapsed:${POSTGRES_PASSWORD:?Set it in .env}@postgres/synapsed
    SYNAPSE_ALLOWED_HOSTS: ${SYNAPSE_ALLOWED_HOSTS:-}
    SYNAPSE_CORS_ORIGINS: ${SYNAPSE_CORS_ORIGINS:-}
    SYNAPSE_SHUTDOWN_DELAY_SECONDS: "3"
  stop_grace_period: 25s
  ulimits: &ulimits
    nofile: 65536
  depends_on:
    postgres: {condition: service_healthy}

x-indexing: &indexing
  <<: *synapsed
  environment:
    SYNAPSE_REDIS_URL: redis://:${REDIS_PASSWORD:?Set it in .env}@redis:6379
  healthcheck: {disable: true}
  depends_on: [redis]

services:
  proxy:
    <<: *confined
    image: haproxy:3.2-alpine
    environment:
      PROXY_BIND: ":8765"
      REPLICA_1: query-1:8765
      REPLICA_2: query-2:8765
    volumes: ["./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]
    ports: ["${PUBLISH:-127.0.0.1:8765}:8765"]
    ulimits: *ulimits
    depends_on: [query-1, query-2]

  query-1: *query
  query-2: *query

  ingest:
    <<: *indexing
    command: [ingest]

  # It sees neither the store nor the repositories, so it can run on any host.
  worker:
    <<: *indexing
    command: [worker]
    volumes: []

  # The queue is rebuilt from the disk, so nothing is saved.
  redis:
    <<: *confined
    image: redis:7.4-alpine
    user: redis
    environment:
      REDIS_PASSWORD: ${REDIS_PASSWORD:?Set it in .env}
    tmpfs: [/tmp]
    # Through a file, since anyone on the host can read a command line.
    command:
      - sh
      - -c
      - echo "requirepass $$REDIS_PASSWORD" > /tmp/redis.conf && exec redis-server /tmp/redis.conf --save ""
    networks: [data]

  postgres:
    image: pgvector/pgvector:pg18
    restart: unless-stopped
    logging: *logging
    environment:
      POSTGRES_USER: synapsed
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    shm_size: 256mb
    volumes: ["memory:/var/lib/postgresql"]
    networks: [data]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=synapsed]
      interval: 3s
      retries: 20

networks:
  data:
    internal: true

volumes:
  store:
  memory:
