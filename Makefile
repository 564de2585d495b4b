# PYTHON chooses the interpreter. Each Python version gets an environment of its own.
PYTHON ?= python3
VERSION := $(shell $(PYTHON) -c "import sys; print('%d.%d' % sys.version_info[:2])")
VENV := .venv-$(VERSION)
BIN := $(VENV)/bin
# Python 3.11 resolves to an older generation of JAX and ArviZ than later versions do.
LOCK := requirements/py$(if $(filter 3.11,$(VERSION)),3.11,3.13).txt

.PHONY: demo test lint docs wheel lock

demo: $(VENV)/ready
	$(BIN)/topyro demo

test: $(VENV)/ready
	$(BIN)/pytest -q -n 2 --dist loadfile --no-loadscope-reorder

lint: $(VENV)/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --python-version $(VERSION)
	$(BIN)/lint-imports

docs: $(VENV)/ready
	$(BIN)/mkdocs build --strict

wheel: $(VENV)/ready
	rm -rf dist
	$(BIN)/python -m build

lock: $(VENV)/ready
	for version in 3.11 3.13; do \
	  $(BIN)/uv pip compile pyproject.toml --group dev --universal --no-header --no-annotate \
	    --python-version $$version -o requirements/py$$version.txt --quiet || exit 1; \
	done

$(VENV)/ready: pyproject.toml $(LOCK)
	@$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'topyro needs Python 3.11 or newer: set PYTHON.')"
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet -r $(LOCK) -e .
	touch $@
