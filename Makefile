PYTHON ?= python3
BIN := .venv/bin
USABLE := .venv/.usable
READY := .venv/.ready
# The libraries of the examples refuse some of the pinned versions.
APART := .venv/examples
LOWEST := .venv/lowest
PYTEST := $(BIN)/pytest --quiet --numprocesses auto --maxprocesses 4 --dist worksteal
INSTALL := $(BIN)/python -m pip install --quiet --no-build-isolation --constraint requirements.txt --editable

.PHONY: setup demo docs test test-all lint test-lowest bench-setup

setup: $(READY)

$(READY): $(USABLE)
	$(BIN)/python -m pip install --quiet --requirement requirements.txt
	@touch $@

# Ferbl alone, without the tools for its development.
$(USABLE): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Ferbl needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.txt --editable .
	@touch $@

demo: $(USABLE)
	$(BIN)/ferbl demo

# The manual as a site. Its search needs a server: python -m http.server -b 127.0.0.1 -d build/site
docs: setup
	rm -rf build/site
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs . build/site

# The tests start hundreds of processes, and some systems forbid those to keep their bytecode.
test: setup
	$(BIN)/python -m compileall -q ferbl_env agents/ferbl_agents experiments/ferbl_experiments
	$(PYTEST) --ignore tests/extras --ignore tests/libraries

# Also the tests that need other libraries, and those that install the package.
test-all: setup test-lowest
	$(INSTALL) '.[networks,openspiel]' cvxpy nbclient ipykernel
	$(PYTEST) --ignore tests/libraries
	$(PYTHON) -m venv $(APART)
	$(APART)/bin/python -m pip install --quiet --editable '.[examples]' pytest $(shell grep ^torch= requirements.txt)
	$(APART)/bin/pytest --quiet tests/libraries

# The core tests, with each of Ferbl's dependencies at the lowest version that it declares.
test-lowest:
	$(PYTHON) -m venv --clear $(LOWEST)
	grep -oE '[a-z0-9_-]+>=[0-9.]+' pyproject.toml | sed 's/>=/==/' > $(LOWEST)/lowest.txt
	$(LOWEST)/bin/python -m pip install --quiet --constraint $(LOWEST)/lowest.txt --editable '.[jax,web,onnx,ray]' \
		$(shell grep -E '^(hypothesis|marionette_driver|pgx|playwright|pytest|pytest-xdist)=' requirements.txt)
	$(subst $(BIN),$(LOWEST)/bin,$(PYTEST)) tests/env tests/agents tests/experiments

lint: setup node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	npx biome ci --error-on-warnings
	npx tsc

node_modules: package-lock.json
	npm ci --no-audit --no-fund
	@touch $@

# The other libraries that the studies measure against.
bench-setup: setup
	$(INSTALL) '.[bench]'
