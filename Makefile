PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-spark test-install test-windows lint docs bench-accuracy bench-bisg bench-speed bench-kde clean

demo: $(VENV)/.has-core
	$(BIN)/probjoin score sample_data/people.csv --stats sample_data/stats

test: $(VENV)/.has-test
	$(BIN)/pytest -q -n 2

# Needs Java 17 or later.
test-spark: $(VENV)/.has-test $(VENV)/.has-spark
	$(BIN)/pytest -q -m spark

# A wheel, a git URL and the oldest dependencies that pyproject.toml allows, each in a clean environment.
test-install:
	PYTHON=$(PYTHON) bash tests/install.sh

# Windows' Python under Wine. Needs wine, micromamba and MinGW's binutils.
test-windows: $(VENV)/.has-core
	VENV=$(VENV) bash tests/windows.sh $(ARGS)

docs: $(VENV)/.has-core
	$(BIN)/python docs/reference.py > docs/reference.md

bench-accuracy bench-bisg bench-speed bench-kde: bench-%: $(VENV)/.has-bench
	$(BIN)/python -m compileall -q probjoin_cli
	$(BIN)/python -m benchmarks.$* $(ARGS)

lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

clean:
	rm -rf $(VENV) build dist

$(VENV)/.has-core: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	$(BIN)/python -m compileall -q probjoin_cli
	touch $@

$(VENV)/.has-%: $(VENV)/.has-core
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
