PYTHON ?= python3
BIN := .venv/bin
export DVC_NO_ANALYTICS := 1
export PIP_DISABLE_PIP_VERSION_CHECK := 1
# Without cached bytecode, every worker and subprocess would compile clipset again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint pythons harnesses inspect lmms-eval verifiers models bench docs pins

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

# These tests need libraries that `make test` lacks, so each job has an environment of its own.
# The two with PyTorch, lmms-eval and models, take about 7 GB each.
INSPECT_ENV ?= .venv/inspect
LMMS_ENV ?= .venv/lmms-eval
VERIFIERS_ENV ?= .venv/verifiers
MODELS_ENV ?= .venv/models
HARNESS_TESTS := tests/evaluate/test_harnesses.py tests/evaluate/test_several_clips.py
install = $(BIN)/uv venv -q --allow-existing -p $(BIN)/python $(1) && $(BIN)/uv pip install -q -p $(1) $(2)

harnesses: inspect lmms-eval verifiers

inspect: .venv/installed-dev
	$(call install,$(INSPECT_ENV),inspect-ai openai datasets)
	INSPECT_ENV=$(abspath $(INSPECT_ENV)) $(BIN)/pytest -q $(HARNESS_TESTS) -k test_inspect

lmms-eval: .venv/installed-dev
	$(call install,$(LMMS_ENV),lmms-eval==0.7.3 'filelock<4')
	LMMS_ENV=$(abspath $(LMMS_ENV)) $(BIN)/pytest -q $(HARNESS_TESTS) -k test_lmms_eval

verifiers: .venv/installed-dev
	$(call install,$(VERIFIERS_ENV),-c constraints.txt verifiers)
	VERIFIERS_ENV=$(abspath $(VERIFIERS_ENV)) $(BIN)/pytest -q $(HARNESS_TESTS) -k test_verifiers

models: .venv/installed-dev
	$(call install,$(MODELS_ENV),-c constraints.txt -e '.[vision]' -e '.[transformers]' hypothesis pytest)
	$(MODELS_ENV)/bin/pytest -q tests/results/test_baseline.py tests/evaluate/models/test_local.py -k a_real

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

docs: .venv/installed-dev
	$(BIN)/python -m tests.manual.reference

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
