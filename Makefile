PYTHON ?= python3
BIN := .venv/bin
export DVC_NO_ANALYTICS := 1
export PIP_DISABLE_PIP_VERSION_CHECK := 1

.PHONY: demo test lint pythons bench pins

demo: .venv/installed
	@$(BIN)/clipset build demo
	@echo "  Your own: . $(BIN)/activate && clipset init --help"

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

pythons: .venv/installed-dev
	bash .ci/pythons

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

pins: .venv/installed-dev
	$(BIN)/uv pip compile -q pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate -o constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "clipset needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing clipset into .venv; this takes a few minutes, once."
	@$(BIN)/python -m pip install -qq -c constraints.txt -e .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -qq -c constraints.txt -e '.[dev]'
	@touch $@ .venv/installed
