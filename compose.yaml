# The server on PostgreSQL. See docs/server.md.
name: memory-adapters

services:
  server:
    build:
      context: .
      args:
        EMBEDDER: ${EMBEDDER:-}
    environment:
      MEMORY_ADAPTERS_URL: postgresql://memory@postgres/memory
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    ports:
      - 127.0.0.1:8765:8765 # Plain HTTP. Put a proxy with TLS in front for other machines.
    depends_on:
      postgres:
        condition: service_healthy
    init: true
    restart: unless-stopped
    stop_grace_period: 40s # The server gives requests in progress 30 seconds.

  postgres:
    image: pgvector/pgvector:pg17
    environment:
      POSTGRES_USER: memory
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the first start answers on a socket while it is still setting up.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, memory]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  postgres:
