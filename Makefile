PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable
OLDEST := .venv-oldest
PYTEST := -m pytest -n auto --dist loadfile --no-loadscope-reorder

# Python then compiles only the modules that are used, once, which is much quicker than all of them.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-oldest lint site

demo: .venv/plain
	$(BIN)/affectkit demo demo

test: .venv/installed
	OMP_NUM_THREADS=1 $(BIN)/python $(PYTEST)

# The tests on the oldest Python, with every dependency at its lower bound. Not part of CI.
test-oldest: .venv/uv
	$(BIN)/uv venv --clear --python 3.11 $(OLDEST)
	$(BIN)/uv pip install --python $(OLDEST) --resolution lowest-direct --editable '.[dev]'
	OMP_NUM_THREADS=1 $(OLDEST)/bin/python $(PYTEST)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

site: .venv/installed
	$(BIN)/mkdocs build --strict

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/plain: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev]'
	touch $@

.venv/uv: | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	touch $@
