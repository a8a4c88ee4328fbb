name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  # Every check, with real Redis, PostgreSQL, a proxy and a browser.
  everything:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
        shell: bash -el {0}

  # What a laptop with nothing else installed runs.
  laptop:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: requirements.lock
      - run: python -m pip install --constraint requirements.lock --editable ".[dev]"
      - run: python -c "import synapsed; synapsed.load_embedder()"
      # Without CI set, a test that needs a server is skipped instead of failing.
      - run: env -u CI python -m pytest --numprocesses 4 --dist worksteal -m "not system"

  compose:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    defaults:
      run:
        working-directory: deploy
    steps:
      - uses: actions/checkout@v4
      - name: Start it
        run: |
          {
            echo "REPOSITORIES=$(dirname "$GITHUB_WORKSPACE")"
            echo "POSTGRES_PASSWORD=$(openssl rand -hex 24)"
            echo "REDIS_PASSWORD=$(openssl rand -hex 24)"
          } > .env
          docker compose up --build --detach
          curl --fail --retry 60 --retry-delay 2 --retry-all-errors http://127.0.0.1:8765/ready
      - name: Index this repository, and search it through the proxy
        run: |
          docker compose exec -T query-1 synapsed index "/repositories/$(basename "$GITHUB_WORKSPACE")"
          token=$(docker compose exec -T query-1 cat /data/synapse.db.d/token)
          curl --fail --header "Authorization: Bearer $token" \
            "http://127.0.0.1:8765/api/search?q=SseSessions" | grep --quiet server/sse.py
      - if: failure()
        run: docker compose logs
