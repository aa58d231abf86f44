# Each target sets up what it needs in .venv. ARGS go to the command: make run ARGS="--port 8080".
PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
COMPILE := $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.15 --only-binary :all: --no-header --no-annotate

.PHONY: run test install lint bench requirements

run: .venv/.app
	$(BIN)/turnview serve $(ARGS)

test: .venv/.tests
	$(BIN)/python -m pytest $(ARGS)

install: .venv/.everything

lint: .venv/.everything
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: .venv/.tests
	$(BIN)/python -m benchmarks $(ARGS)

# Keeps the present pins where it can; ARGS=--upgrade moves them on.
requirements: | .venv/pyvenv.cfg
	$(INSTALL) uv
	$(COMPILE) $(ARGS) --group test --group frameworks --group lint --all-extras --output-file requirements-dev.txt
	$(COMPILE) --group test --constraints requirements-dev.txt --output-file requirements.txt

.venv/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 15) or sys.exit("Turnview needs Python 3.15 or newer: try make PYTHON=python3.15")'
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/.app: pyproject.toml requirements.txt | .venv/pyvenv.cfg
	$(INSTALL) --constraint requirements.txt --editable .
	@$(BIN)/python -m compileall -q transcripts viewer
	@touch $@

.venv/.tests: .venv/.app
	$(INSTALL) --requirement requirements.txt
	@touch $@

.venv/.everything: .venv/.tests requirements-dev.txt
	$(INSTALL) --requirement requirements-dev.txt
	@touch $@
