PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test lint

demo: .venv/.installed
	$(BIN)/unveil upscale samples/small.jpg -o demo/upscaled.jpg --overwrite
	$(BIN)/unveil dehaze samples/hazy.jpg -o demo/dehazed.jpg --overwrite
	$(BIN)/unveil derain samples/rainy.jpg -o demo/derained.jpg --overwrite

test: .venv/.developing
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4

lint: .venv/.developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) "pip>=25.1"
	$(PIP) --editable .
	touch $@

.venv/.developing: .venv/.installed
	$(PIP) --editable ".[train,web,cluster]" --group dev
	touch $@
