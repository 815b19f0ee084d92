PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs bench

demo: .venv/.installed  ## Analyse each sample
	@for sample in sample_dumps/*/; do \
		printf '\n$$ whystuck analyze %s\n' "$${sample%/}"; \
		$(BIN)/whystuck analyze "$${sample%/}" || exit; \
	done

test: .venv/.installed-test
	$(BIN)/pytest -q -n auto -rs

lint: .venv/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.installed  ## Write docs/rules.md and docs/tables.md from the code
	$(BIN)/python -m tools.write_docs

bench: .venv/.installed  ## For example: make bench ARGS="logs --scale 0.1 --bundle must-gather/"
	$(BIN)/python -m tools.bench $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/.installed-test: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[test]'
	@touch $@ .venv/.installed

.venv/.installed-lint: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[test,lint]'
	@touch $@ .venv/.installed .venv/.installed-test
