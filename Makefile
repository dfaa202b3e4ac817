PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint benchmark

run: .venv/app
	$(BIN)/dro app

test: lint
	$(BIN)/pytest -n 2 --dist worksteal

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/dev
	$(BIN)/python -m benchmarks

.venv/app: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -r requirements.txt
	$(BIN)/pip install --no-deps --editable .
	touch $@

.venv/dev: .venv/app requirements-dev.txt
	$(BIN)/pip install -r requirements-dev.txt
	touch $@
