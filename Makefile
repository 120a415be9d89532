PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/installed
	$(BIN)/writer-features demo --pipeline config.yaml --out out/demo

# There is a worker for each core, and the many Pythons that tests start should not each compile their imports.
test: .venv/installed-dev
	OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/python -m pytest --numprocesses auto --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# TIER is default, middle or full. CASES names cases or tables. ACCEPT=1 expects the new figures from now on.
bench: .venv/installed-dev
	set -f; $(BIN)/python -m benchmarks $(CASES) $(if $(TIER),--tier $(TIER)) $(if $(ACCEPT),--accept)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable '.[dask,deep,dev]'
	touch $@ .venv/installed
