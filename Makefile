PYTHON ?= python3
BIN := .venv/bin
DEMO_DB := build/demo.sqlite

.PHONY: demo test lint schema

demo: .venv/has-product
	@mkdir -p build && rm -f $(DEMO_DB)*
	$(BIN)/tutor-sim run quickstart --db $(DEMO_DB)
	$(BIN)/tutor-sim evaluate $(DEMO_DB)

test: .venv/has-test
	$(BIN)/pytest

lint: .venv/has-test .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

schema: .venv/has-product
	$(BIN)/python -c "from tutor_sim.store.database import schema_sql; print(schema_sql(), end='')" > db/schema.sql

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-product: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[$*]"
	@touch $@ .venv/has-product
