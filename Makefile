PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# A stray warning fails the test that causes it.
STRICT := -W error::RuntimeWarning -W error::UserWarning -W error::FutureWarning

OLDEST := .venv-oldest

.PHONY: demo test test-oldest lint api docs bench

demo: $(VENV)/.plot
	$(BIN)/python examples/demo.py

test: lint
	$(BIN)/python -m pytest -q -n 2 --dist worksteal $(STRICT) $(ARGS)

# The suite again, on the lower bound of each of the library's dependencies. AnnData is tested only
# here, because on Python 3.11 it holds pandas below 3.
test-oldest: $(OLDEST)/.test
	$(OLDEST)/bin/python -m pytest -q -n 2 --dist worksteal $(ARGS)

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

api: $(VENV)/.test
	$(BIN)/python tools/generate_api.py
	$(BIN)/ruff format -q fsteps/generated

docs: $(VENV)/.docs
	$(BIN)/mkdocs build --strict

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# One stamp for each extra that has been installed.
$(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q --no-compile -e ".[$*]"
	touch $@

$(OLDEST)/.test: pyproject.toml
	$(PYTHON) -m venv $(OLDEST)
	$(OLDEST)/bin/python tools/oldest.py > $(OLDEST)/constraints.txt
	$(OLDEST)/bin/python -m pip install -q --no-compile -c $(OLDEST)/constraints.txt -e ".[test,anndata]"
	touch $@
