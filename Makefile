PYTHON ?= python3
BIN := .venv/bin

.PHONY: run pipeline test lint

run: .venv/.installed
	$(BIN)/triggerhub serve examples/demo.yaml $(ARGS)

pipeline: .venv/.installed | examples/pipeline/data
	cd examples/pipeline && exec $(abspath $(BIN))/triggerhub serve pipeline.yaml $(ARGS)

test: .venv/.installed-dev
	$(BIN)/pytest -n 3 --dist worksteal $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	DJANGO_SETTINGS_MODULE=tests.settings $(BIN)/django-admin makemigrations --check --dry-run

examples/pipeline/data:
	cp -R examples/pipeline/samples $@

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
