PYTHON ?= python3
BIN := .venv/bin

# Bytecode is written on first import. Without it, each new process would compile torch and Dagster again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test suite long lint docs install lock

demo: .venv/.compiled
	$(BIN)/watchoa run

test: lint suite

# Three workers fill two cores, as some tests wait for a server.
suite: install
	$(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder --durations 10 -m 'not long'

long: install
	$(BIN)/pytest -m long

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	$(BIN)/python docs/reference.py

install: .venv/.installed

# The first install unpacks on two cores, and the second adds what only this platform needs, such as CUDA.
# With no index to turn to, the third fails unless the lock is within the ranges in pyproject.toml.
.venv/.installed: requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	-xargs -P 2 -n 50 $(BIN)/pip install --quiet --no-compile --no-deps < requirements.lock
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
