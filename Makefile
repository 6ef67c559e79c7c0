PYTHON ?= python3
BIN := .venv/bin
BIOME := npx --yes @biomejs/biome@2.6.12

.PHONY: demo test lint

demo: .venv/installed-base
	$(BIN)/robustbench-spk demo

test: .venv/installed-test
	$(BIN)/python -m pytest --numprocesses auto --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	cd dashboards && $(BIOME) check --error-on-warnings

$(BIN)/python:
	$(PYTHON) -m venv .venv

# One stamp per extra: .venv/installed-dev installs ".[dev]".
.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --editable "$(subst [base],,.[$*])"
	touch $@
