# NEO4J_PASSWORD=... docker compose -f docker/compose.yaml --profile cpu up
name: lm4kg

x-worker: &worker
  build:
    context: ..
    dockerfile: docker/Dockerfile
  environment:
    NEO4J_URI: bolt://neo4j:7687
    NEO4J_PASSWORD: ${NEO4J_PASSWORD:?choose a password of at least eight characters}
  volumes:
    - models:/home/lm4kg/.cache
  depends_on:
    neo4j:
      condition: service_healthy
  init: true
  restart: unless-stopped

services:
  neo4j:
    image: neo4j:2026.10-community
    user: neo4j
    # The image's own NEO4J_AUTH rejects a password that contains a slash.
    entrypoint:
      - sh
      - -c
      - >-
        neo4j-admin dbms set-initial-password -- "$$INITIAL_PASSWORD"
        && exec tini -g -- /startup/docker-entrypoint.sh neo4j
    environment:
      INITIAL_PASSWORD: ${NEO4J_PASSWORD:?choose a password of at least eight characters}
      NEO4J_server_memory_pagecache_size: ${NEO4J_PAGE_CACHE:-2g}
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
      NEO4J_dbms_fleet__manager_enabled: "false"
      NEO4J_server_fleet__discovery_enabled: "false"
    ports:
      - 127.0.0.1:7474:7474
      - 127.0.0.1:7687:7687
    volumes:
      - graph:/data
    healthcheck:
      test: [CMD, wget, --quiet, --spider, "http://localhost:7474"]
      interval: 5s
      retries: 30
    stop_grace_period: 5m  # time to flush the page cache
    restart: unless-stopped

  api:
    <<: *worker
    command: [serve, --host, 0.0.0.0]
    ports:
      - 127.0.0.1:8084:8084

  worker-cpu:
    <<: *worker
    profiles: [cpu]

  worker-gpu:
    <<: *worker
    profiles: [gpu]
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]

volumes:
  graph:
  models:
