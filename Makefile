PYTHON ?= python3
BIN := .venv/bin
BENCH := $(BIN)/python -m benchmarks

.PHONY: setup servers demo test test-long lint bench lock

setup: .venv/installed

# uv finds the Python that .python-version names, or fetches it.
.venv/installed: .python-version pyproject.toml requirements.lock
	$(PYTHON) -m venv .uv
	.uv/bin/pip install --quiet --disable-pip-version-check --constraint requirements.lock uv
	.uv/bin/uv venv --clear --seed .venv
	.uv/bin/uv pip install --python .venv --compile-bytecode --constraint requirements.lock --editable '.[dev]'
	touch $@

# Kafka needs no step of its own: it is fetched on first use.
servers: setup
	@scripts/install-redis

demo: servers
	$(BIN)/kikime demo

test: servers
	$(BIN)/pytest

test-long: servers
	$(BIN)/pytest -m long

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: servers
	$(BENCH).stream.throughput
	$(BENCH).stream.latency
	$(BENCH).stream.commands
	$(BENCH).stream.health
	$(BENCH).stream.sizing

lock: setup
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --upgrade \
		--no-header --no-annotate --quiet --output-file requirements.lock
