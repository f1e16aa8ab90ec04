# rclpy and ONNX Runtime have no build for a Python newer than this.
PYTHON ?= $(or $(shell command -v python$(file < .python-version)),python3)
GPU_EXTRA ?= gpu
BIN := .venv/bin

.PHONY: setup demo test gpu

setup: .venv/.installed

demo: .venv/.installed
	$(BIN)/python -m saliency_ros.nodes.demo $(ARGS)

test: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	$(BIN)/python -m pytest --numprocesses=2 --dist=worksteal $(ARGS)

gpu: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --use-pep517 --editable ".[$(GPU_EXTRA),test]"
	$(BIN)/python benchmarks/gpu.py $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv
	touch .venv/COLCON_IGNORE

.venv/.installed: setup.py | $(BIN)/python
	$(BIN)/python -m pip install --quiet --use-pep517 --editable ".[ros]"
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/python -m pip install --quiet --use-pep517 --editable ".[ros,test,dev]"
	touch $@
