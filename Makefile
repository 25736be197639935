# The first Python of 3.11 or later on the PATH.
PYTHON ?= $(shell for name in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$name -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$name && break; done)
# cpu or gpu: which ONNX Runtime to install. Delete .venv before changing it.
RUNTIME ?= cpu
BIN := .venv/bin

BENCHMARKS := bench-quality bench-serving bench-interfaces bench-fitting bench-stress bench-gpu

.PHONY: install demo test test-image bench-alerts $(BENCHMARKS)

install: .venv/.with-train

demo: .venv/.with-train
	$(BIN)/oodgate demo

test: .venv/.with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

test-image: .venv/.with-dev
	$(BIN)/pytest -m image tests/deployment/test_image.py

bench-alerts: .venv/.with-bench
	$(BIN)/python -m benchmarks.alerts

$(BENCHMARKS): bench-%: .venv/.with-bench
	$(if $(DATA),,$(error Name the data folder: make $@ DATA=...))
	$(BIN)/python -m benchmarks.$* "$(DATA)"

$(BIN)/pip:
	$(if $(PYTHON),,$(error oodgate needs Python 3.11 or later: make PYTHON=/path/to/python))
	$(PYTHON) -m venv .venv

.venv/.with-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --editable '.[$(RUNTIME),train,$*]'
	touch $@
