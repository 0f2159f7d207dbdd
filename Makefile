PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2

.PHONY: run install test test-slow lint

run: install
	exec $(BIN)/semidual serve $(ARGS)

install: .venv/installed

test: install
	$(PYTEST) --dist loadgroup $(ARGS)

# Needs Postgres, Redis, g++, Chromium, Firefox and LibreOffice. It starts its own servers.
test-slow: install
	$(PYTEST) --dist loadfile -m slow $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy src
	$(BIN)/lint-imports

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
