PYTHON ?= python3
BIN := .venv/bin
export DVC_NO_ANALYTICS := 1
export PIP_DISABLE_PIP_VERSION_CHECK := 1
# Without cached bytecode, every worker and subprocess would compile clipset again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint pythons harnesses bench pins

demo: .venv/installed
	@$(BIN)/clipset build demo
	@echo "  Your own: . $(BIN)/activate && clipset init --help"

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto --dist worksteal $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

pythons: .venv/installed-dev
	bash .ci/pythons

# Each harness needs an environment of its own, and lmms-eval's takes 7 GB.
INSPECT_ENV ?= .venv/inspect
LMMS_ENV ?= .venv/lmms-eval
harnesses: .venv/installed-dev
	test -d $(INSPECT_ENV) || { $(BIN)/uv venv -q -p $(BIN)/python $(INSPECT_ENV) && $(BIN)/uv pip install -q -p $(INSPECT_ENV) inspect-ai openai datasets; }
	test -d $(LMMS_ENV) || { $(BIN)/uv venv -q -p $(BIN)/python $(LMMS_ENV) && $(BIN)/uv pip install -q -p $(LMMS_ENV) lmms-eval==0.7.3 'filelock<4'; }
	INSPECT_ENV=$(abspath $(INSPECT_ENV)) LMMS_ENV=$(abspath $(LMMS_ENV)) $(BIN)/pytest -q tests/evaluate/test_harnesses.py tests/evaluate/test_several_clips.py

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
