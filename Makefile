# Each target installs what it needs into .venv first.
PYTHON ?= python3
BIN := .venv/bin
PYTEST_FLAGS ?=

.PHONY: demo test quick lint docs install constraints

demo: .venv/.demo
	$(BIN)/lastgood demo

test: .venv/.demo .venv/.dev
	$(BIN)/pytest -n auto --maxprocesses 8 --dist loadgroup $(PYTEST_FLAGS)

quick: .venv/.demo .venv/.dev
	$(BIN)/pytest -n auto --maxprocesses 8 --dist loadgroup -m "not slow" --database sqlite $(PYTEST_FLAGS)

lint: .venv/.demo .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Writes docs/reference/ from the descriptions in the code. A test fails when it is out of date.
docs: .venv/.dev
	$(BIN)/python docs/generate.py

install: .venv/.demo .venv/.dev

# Pins the newest versions that pyproject.toml allows.
constraints:
	rm -rf .venv
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[demo,dev]'
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "lastgood needs Python 3.11 or newer: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.demo .venv/.dev: .venv/.%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	@touch $@
