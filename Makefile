PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
PANDERA_SPARK := tests/adapters/test_pandera_spark.py
SNOWFLAKE := tests/sources/databases/test_snowflake.py

.PHONY: demo test lint benchmark

demo: $(VENV)/installed
	$(BIN)/fairness-checks run configs/hiring.yml

# pandera's Spark backend does not import with pandas 3, so its tests run against pandas 2.
# fakesnow needs older releases of sqlglot and SQLAlchemy than the pinned ones.
test: export PATH := $(abspath $(BIN)):$(PATH)
test: $(VENV)/installed-dev $(VENV)/pandas2 $(VENV)/fakesnow $(VENV)/sqlalchemy1
	PYTHONPATH="$(abspath $(VENV)/pandas2)" $(BIN)/pytest $(PANDERA_SPARK)
	PYTHONPATH="$(abspath $(VENV)/fakesnow)" $(BIN)/pytest $(SNOWFLAKE)
	$(BIN)/pytest --numprocesses 2 --dist loadfile --max-worker-restart 0 --ignore $(PANDERA_SPARK) --ignore $(SNOWFLAKE)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

benchmark: $(VENV)/installed-dev
	$(INSTALL) aedt-audit
	$(BIN)/python -m benchmarks $(SUITES)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

$(VENV)/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	touch $@

$(VENV)/pandas2: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-deps --target $@ pandas==2.3.3 pytz

$(VENV)/fakesnow: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-deps --target $@ fakesnow==0.12.1 sqlglot==30.22.0 \
		snowflake-connector-python==4.8.1 snowflake-sqlalchemy==1.11.1 asn1crypto==1.5.1 filelock==4.7.0 \
		platformdirs==4.16.0 pyopenssl==26.5.1 sortedcontainers==2.4.0 sqlalchemy==2.0.44 tomlkit==0.15.3

$(VENV)/sqlalchemy1: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-deps --target $@ sqlalchemy==1.4.54
