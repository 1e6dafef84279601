PYTHON ?= python3
BIN := .venv/bin

# Bytecode is written on first import. Without it, each new process would compile torch and Dagster again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test suite lint install lock

demo: .venv/.compiled
	$(BIN)/watchoa run

test: lint suite

# Three workers fill two cores, as some tests wait for a server.
suite: install
	$(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder --durations 10

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/.installed

# With no index to turn to, the second install fails unless the lock is within the ranges in pyproject.toml.
.venv/.installed: requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --requirement requirements.lock
	$(BIN)/pip install --quiet --no-compile --no-index --no-build-isolation --editable '.[local,cluster,inspect,dev]'
	$(BIN)/pip check
	touch $@

# On all cores, where pip would use one. Some libraries ship files for a newer Python, which fail harmlessly.
.venv/.compiled: .venv/.installed
	$(BIN)/python -W ignore -m compileall -qq -j 0 .venv/lib watchoa_assets || true
	touch $@

# Pins what .venv holds. Local build tags such as +cpu are dropped, so that the file installs anywhere.
lock:
	$(BIN)/pip freeze --exclude-editable | sed -E 's/\+[a-z0-9.]+$$//' > requirements.lock
