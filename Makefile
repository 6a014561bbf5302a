PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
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
	$(PYTEST) --ignore tests/extras

# Also the tests that need Stable-Baselines3 and OpenSpiel, and those that install the package.
test-all: setup
	$(INSTALL) '.[sb3,openspiel]'
	$(PYTEST)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The other libraries that the studies measure against.
bench-setup: setup
	$(INSTALL) '.[bench]'
