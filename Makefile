# PYTHON chooses the interpreter. Each Python version gets an environment of its own.
PYTHON ?= python3
VERSION := $(shell $(PYTHON) -c "import sys; print('%d.%d' % sys.version_info[:2])")
VENV := .venv-$(VERSION)
BIN := $(VENV)/bin
# Python 3.11 gets the lowest versions that the package allows, and later Pythons the newest.
LOCK := requirements/py$(if $(filter 3.11,$(VERSION)),3.11,3.13).txt

.PHONY: demo test test-slow test-encoder lint docs wheel lock

demo: $(VENV)/ready
	$(BIN)/topyro demo

test: $(VENV)/ready
	$(BIN)/pytest -q -n 2 --dist loadfile --no-loadscope-reorder -m "not slow"

test-slow: $(VENV)/ready
	$(BIN)/pytest -q -n 2 --dist loadfile --no-loadscope-reorder -m slow

# PyTorch is large, and transformers wants newer versions than the lock's, so they live apart.
test-encoder:
	$(PYTHON) -m venv .venv-encoder
	.venv-encoder/bin/python -m pip install --quiet torch==2.13.0 pytest hypothesis -e ".[encoder]"
	.venv-encoder/bin/python -c "import sentence_transformers"
	.venv-encoder/bin/pytest -q tests/meaning/test_pretrained.py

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

COMPILE = $(BIN)/uv pip compile pyproject.toml --group dev --universal --no-header --no-annotate --quiet
lock: $(VENV)/ready
	$(COMPILE) --python-version 3.11 --resolution lowest-direct --upgrade -o requirements/py3.11.txt
	$(COMPILE) --python-version 3.13 -o requirements/py3.13.txt

$(VENV)/ready: pyproject.toml $(LOCK)
	@$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'topyro needs Python 3.11 or newer: set PYTHON.')"
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet -r $(LOCK) -e .
	touch $@
