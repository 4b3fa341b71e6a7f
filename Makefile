PYTHON ?= python3
BIN := .venv/bin
DEMO := build/demo
OPENMP := .venv/openmp

.PHONY: demo test lint docs schema openmp

demo: .venv/has-product
	@rm -rf $(DEMO) && mkdir -p $(DEMO)
	$(BIN)/tutor-sim run sample-log --db $(DEMO)/sample.sqlite > /dev/null
	$(BIN)/tutor-sim export $(DEMO)/sample.sqlite -o $(DEMO)/answers.csv
	$(BIN)/tutor-sim advise $(DEMO)/answers.csv -o $(DEMO)/advice

test: .venv/has-test openmp
	LD_LIBRARY_PATH="$$PWD/$(OPENMP)$${LD_LIBRARY_PATH:+:$$LD_LIBRARY_PATH}" \
		$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile

# LightGBM's and pyAgrum's Linux wheels need the system's OpenMP. Where there is none, the copy in
# scikit-learn's wheel stands in for it.
openmp: .venv/has-test
	@mkdir -p $(OPENMP) && rm -f $(OPENMP)/libgomp.so.1
	@$(BIN)/python -c "import ctypes; ctypes.CDLL('libgomp.so.1')" 2>/dev/null || \
		find "$$PWD/.venv/lib" -path "*/scikit_learn.libs/libgomp*" \
		-exec ln -sf {} $(OPENMP)/libgomp.so.1 \;

lint: .venv/has-test .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/has-test
	$(BIN)/python docs/reference.py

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
