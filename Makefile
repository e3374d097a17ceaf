# Each target sets up what it needs in .venv. Only Python 3.11+ and make are required.
PYTHON ?= python3
BIN := .venv/bin
NPM := $(shell command -v npm)

.PHONY: demo test lint format docs bench old-drivers clean

demo: .venv/has-graphdb
	$(BIN)/graphdb query "MATCH (c:Conv)-[:PRODUCES]->(t:Tensor) WHERE t.lifetime > 20 RETURN c.model, c.name, t.lifetime" examples/

# The tests start hundreds of processes. Where PYTHONDONTWRITEBYTECODE is set, each would compile the package.
test: lint old-drivers
	$(BIN)/python -m compileall -q graphdb
	$(BIN)/pytest --numprocesses auto --dist worksteal

lint: .venv/has-dev $(if $(NPM),node_modules/has-tools)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32 graphdb/system.py
	$(BIN)/lint-imports
	$(if $(NPM),npm run --silent lint,@echo "There is no npm, so the explorer's page is not checked.")

format: .venv/has-dev $(if $(NPM),node_modules/has-tools)
	$(BIN)/ruff check --fix --exit-zero --quiet
	$(BIN)/ruff format
	$(if $(NPM),npm run --silent format)

# The two reference pages that are generated from the code.
docs: .venv/has-dev
	$(BIN)/python -m graphdb.schema.reference > docs/schema.md
	$(BIN)/python -m graphdb.cli.reference > docs/commands.md

# Options go in BENCH, as in BENCH="--only batch". See docs/performance.md.
bench: .venv/has-graphdb
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[bench]'
	$(BIN)/python -m benchmarks $(BENCH)

# The DuckDB 1.x clients that BI tools bundle, each in a folder of its own, for tests/bi/test_old_drivers.py.
old-drivers: .venv/old-duckdb/1.1.3 .venv/old-duckdb/1.4.5

# The last Python that each has wheels for. With a later one, its folder stays empty and its tests skip.
.venv/old-duckdb/1.1.3: LAST_PYTHON := 3.13
.venv/old-duckdb/1.4.5: LAST_PYTHON := 3.14
.venv/old-duckdb/%: | $(BIN)/python
	rm -rf $@.part && mkdir -p $@.part
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps --only-binary=:all: \
		--target $@.part 'duckdb==$*; python_version <= "$(LAST_PYTHON)"'
	mv $@.part $@

clean:
	rm -rf .venv .hypothesis .import_linter_cache .mypy_cache .pytest_cache .ruff_cache build dist node_modules

$(BIN)/python:
	$(PYTHON) -m venv .venv

node_modules/has-tools: package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund --loglevel error
	touch $@

.venv/has-graphdb: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/has-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@ .venv/has-graphdb
