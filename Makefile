PYTHON ?= python3
BIN := .venv/bin
# uv finds or downloads the Python in .python-version. If uv is not on PATH, pip installs it in .uv.
UV := $(or $(shell command -v uv),.uv/bin/uv)

.PHONY: run test quick lint install install-dev

run: install
	$(BIN)/lm4kg run

test: install-dev
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist worksteal

quick: install-dev
	$(BIN)/python -m pytest -m 'not slow'

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy -p lm4kg -p benchmarks

install: .venv/.base

install-dev: .venv/.dev

.venv/.base: pyproject.toml .venv/.python | $(UV)
	$(UV) pip install --python .venv --editable .
	touch $@

.venv/.dev: .venv/.base | $(UV)
	$(UV) pip install --python .venv --editable '.[dev]'
	touch $@

# --seed installs pip, so that `pip install` after activation targets this environment.
.venv/.python: .python-version | $(UV)
	$(UV) venv --clear --seed .venv
	touch $@

# Run outside the clone: pyenv's python3 reads .python-version and fails if that version is missing.
.uv/bin/uv:
	cd / && $(PYTHON) -m venv '$(CURDIR)/.uv'
	.uv/bin/python -m pip install --quiet uv
