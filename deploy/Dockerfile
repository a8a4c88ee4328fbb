# From the repository's root: docker build -f deploy/Dockerfile -t synapsed .
ARG BASE=python:3.11-slim-trixie

FROM ${BASE} AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/synapsed
RUN /opt/synapsed/bin/pip install --no-cache-dir --constraint requirements.lock ".[postgres]"
# With the model inside, a container needs no way out to the internet.
RUN HF_HOME=/opt/models /opt/synapsed/bin/python -P -c "import synapsed; synapsed.load_embedder()"

FROM ${BASE}
# git refuses a repository that another user owns, as a mounted one is, unless it is listed as safe.
RUN apt-get update \
    && apt-get install -y --no-install-recommends git \
    && rm -rf /var/lib/apt/lists/* \
    && git config --system safe.directory "/repositories/*" \
    && useradd --uid 10001 --user-group --no-create-home --home-dir /data synapsed \
    && install -d -o synapsed -g synapsed -m 700 /data
COPY --from=build /opt/synapsed /opt/synapsed
COPY --from=build --chown=10001:10001 /opt/models /opt/models
ENV PATH=/opt/synapsed/bin:$PATH \
    HF_HOME=/opt/models \
    SYNAPSE_DB_PATH=/data/synapse.db \
    SYNAPSE_HOST=0.0.0.0 \
    SYNAPSE_LOG_FORMAT=json
USER 10001:10001
WORKDIR /
VOLUME /data
EXPOSE 8765
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8765); c.request('GET', '/ready'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["synapsed"]
CMD ["serve"]
