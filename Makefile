# Every target sets up what it needs in .venv, with only Python 3.11 or later.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
DEMO := examples/demo.spill

.PHONY: demo test lint installs benchmarks

demo: $(VENV)/installed
	$(BIN)/minspill solve $(DEMO)
	$(BIN)/minspill compare $(DEMO)
	$(BIN)/minspill report $(DEMO) -o demo.html

test: $(VENV)/installed-test
	$(BIN)/python -m pytest --numprocesses auto $(PYTEST_ARGS)

lint: $(VENV)/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/python .ci/typecheck.py
	$(BIN)/lint-imports

installs: $(VENV)/installed-test
	$(BIN)/python -m tests.installs

benchmarks: $(VENV)/installed-test
	$(BIN)/python -m benchmarks

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/installed-%: $(VENV)/installed
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
