PYTHON ?= python3
BIN := .venv/bin
# A strict editable install links file by file, so it is redone when a source folder gains or loses a file.
SOURCES := $(sort $(shell find src/downslope flows tasks data -type f -not -name '*.pyc'))
STAMP := $(firstword $(shell echo $(SOURCES) | cksum))
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --config-settings editable_mode=strict --editable

.PHONY: run test lint bench
.PRECIOUS: .venv/with-%-$(STAMP)

run: .venv/base-$(STAMP)
	$(BIN)/downslope run

test: .venv/with-test-$(STAMP)
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

lint: .venv/with-lint-$(STAMP) .venv/with-test-$(STAMP)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/with-bench-$(STAMP)
	$(BIN)/python benchmarks/run.py $(ARGS)

.venv/base-$(STAMP): pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/with-%-$(STAMP): pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[$*]'
	touch $@ .venv/base-$(STAMP)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Downslope needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
