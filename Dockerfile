# The server, with its embedding model inside. See docs/server.md.
FROM python:3.11-slim AS build
COPY pyproject.toml constraints.txt README.md LICENSE /source/
COPY src /source/src
RUN python -m venv /opt/memory \
    && /opt/memory/bin/pip install --no-cache-dir -c /source/constraints.txt "/source[server,postgres]"

FROM python:3.11-slim
COPY --from=build /opt/memory /opt/memory
RUN useradd --create-home --uid 10001 memory && install -d -o memory /data
USER 10001
ENV PATH=/opt/memory/bin:$PATH HF_HOME=/home/memory/models MEMORY_ADAPTERS_URL=/data/memory.db

# Storing one text downloads the model. The running server then has no need of the hub.
ARG EMBEDDER=""
ENV MEMORY_ADAPTERS_EMBEDDER=$EMBEDDER
RUN memory-adapters store --backend :memory: "Fetch the model"
ENV HF_HUB_OFFLINE=1

VOLUME /data
EXPOSE 8765
HEALTHCHECK --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8765); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["memory-adapters"]
CMD ["serve", "--host", "0.0.0.0"]
