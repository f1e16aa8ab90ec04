PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test

setup: .venv/.installed

demo: .venv/.installed
	$(BIN)/python -m saliency_ros.nodes.demo $(ARGS)

test: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python -m pytest $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv
	touch .venv/COLCON_IGNORE

.venv/.installed: setup.py | $(BIN)/python
	$(BIN)/python -m pip install --quiet --use-pep517 --editable ".[ros]"
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/python -m pip install --quiet --use-pep517 --editable ".[ros,test,dev]"
	touch $@
