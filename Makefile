# Needs only Python 3.11 or later, git and make. Everything else is installed into .venv and .tools.
PYTHON ?= python3
BIN := .venv/bin
# By file, because the tests of a file share one cluster.
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadfile

.PHONY: test quick parity lint demo bench tools clean

test: lint tools
	$(PYTEST) $(ARGS)

quick: lint tools
	$(PYTEST) -m "not (cluster or argocd or slow)" $(ARGS)

parity: tools
	$(PYTEST) tests/parity $(ARGS)

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: .venv/run.stamp
	@$(BIN)/python scripts/install_tools.py demo
	@$(BIN)/python -m scripts.demo

bench: tools
	@$(BIN)/python -m bench $(ARGS)

tools: .venv/dev.stamp
	@$(BIN)/python scripts/install_tools.py

clean:
	rm -rf .venv .tools build dist

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/run.stamp: setup.cfg setup.py pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[tools]"
	@touch $@

.venv/dev.stamp: setup.cfg setup.py pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[cel,tools,dev]"
	@touch $@ .venv/run.stamp
