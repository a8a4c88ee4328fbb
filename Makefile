PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements.lock --editable
SOURCE := synapsed shared services

.PHONY: setup run test test-system model lint lock bench loadtest

setup: .venv/.runtime

run: setup
	$(BIN)/synapsed serve $(if $(REPO),"$(REPO)")

# More workers than a small machine has cores, since many tests wait for other processes.
test: model
	$(BIN)/pytest --numprocesses 4 --dist worksteal -m "not system" $(ARGS)

test-system: model
	$(BIN)/pytest --numprocesses 2 --dist worksteal -m system $(ARGS)

# Downloaded before any test waits for it.
model: .venv/.dev
	@$(BIN)/python -c 'import synapsed; synapsed.load_embedder()'

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Versions only: download addresses belong to each machine's own pip configuration.
lock: .venv/.dev
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header \
		--no-annotate --output-file requirements.lock pyproject.toml

bench: model
	$(BIN)/python -m benchmarks $(if $(LABELS),--labels "$(LABELS)" --corpora "$(CORPORA)") $(ARGS)

loadtest: model
	$(BIN)/python -m loadtests $(ARGS)

.venv/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else \
		"Synapsed needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.runtime: .venv/pyvenv.cfg pyproject.toml requirements.lock
	@echo "Installing Synapsed into .venv. This takes a minute the first time."
	$(INSTALL) .
	$(BIN)/python -m compileall -q $(SOURCE)
	@touch $@

.venv/.dev: .venv/.runtime
	$(INSTALL) '.[dev]'
	@touch $@
