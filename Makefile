PYTHON ?= python3
BIN := .venv/bin
# Two processes, a file at a time, in the order of tests/conftest.py. `make test PARALLEL=` uses one.
PARALLEL ?= --numprocesses 2 --dist loadfile --no-loadscope-reorder

# uv is many times faster, but does not read pip's configuration, where a mirror may be set.
define install
$(BIN)/pip install --quiet --constraint requirements.lock uv
$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint requirements.lock --editable '.[$(1)]' \
	|| $(BIN)/pip install --quiet --constraint requirements.lock --editable '.[$(1)]'
endef

.PHONY: run test bench check format openapi lock

run: .venv/runtime.stamp  ## API and worker on 127.0.0.1:8000; pass flags as ARGS="--port 8001"
	$(BIN)/foldwise serve $(ARGS)

test: .venv/dev.stamp  ## pass pytest's arguments as ARGS="-k tree"
	$(BIN)/pytest $(PARALLEL) $(ARGS)

bench: .venv/dev.stamp  ## against the peers, side by side; ARGS="fitting --only tree" picks workloads
	$(BIN)/python -m benchmarks.speed $(ARGS)

check: .venv/dev.stamp  ## lint, format, types, import rules, OpenAPI drift
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/foldwise openapi | diff -u openapi/openapi.json - || { echo "The API changed: run 'make openapi'."; exit 1; }

format: .venv/dev.stamp
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

openapi: .venv/runtime.stamp
	$(BIN)/foldwise openapi > openapi/openapi.json

lock: | $(BIN)/pip  ## pin what pyproject.toml asks for; ARGS=--upgrade moves the pins
	test -x $(BIN)/uv || $(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Foldwise needs Python 3.11 or later: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv .venv

.venv/runtime.stamp: pyproject.toml requirements.lock | $(BIN)/pip
	$(call install,boosting)
	touch $@

.venv/dev.stamp: pyproject.toml requirements.lock | $(BIN)/pip
	$(call install,dev)
	touch $@ .venv/runtime.stamp
