PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
# The libraries of the examples refuse some of the pinned versions.
APART := .venv/examples
PYTEST := $(BIN)/pytest --quiet --numprocesses auto --maxprocesses 4 --dist worksteal
INSTALL := $(BIN)/python -m pip install --quiet --no-build-isolation --constraint requirements.txt --editable

.PHONY: setup demo test test-all lint bench-setup

setup: $(READY)

$(READY): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Ferbl needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	@touch $@

demo: setup
	$(BIN)/ferbl demo

test: setup
	$(PYTEST) --ignore tests/extras --ignore tests/libraries

# Also the tests that need other libraries, and those that install the package.
test-all: setup
	$(INSTALL) '.[sb3,openspiel]' cvxpy
	$(PYTEST) --ignore tests/libraries
	$(PYTHON) -m venv $(APART)
	$(APART)/bin/python -m pip install --quiet --editable '.[examples]' pytest $(shell grep ^torch= requirements.txt)
	$(APART)/bin/pytest --quiet tests/libraries

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The other libraries that the studies measure against.
bench-setup: setup
	$(INSTALL) '.[bench]'
