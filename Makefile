PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

# Tests run in workers even where one will do, so that a crash or a hang ends with the name of its test.
PYTEST := $(BIN)/pytest --quiet --dist loadfile --max-worker-restart 0
HEAVY := service or browser or slow
# pandera's Spark backend does not import with pandas 3, so its tests run against pandas 2.
PANDERA_SPARK := tests/adapters/test_pandera_spark.py
# fakesnow needs older releases of sqlglot and SQLAlchemy than the pinned ones.
SNOWFLAKE := tests/sources/databases/test_snowflake.py
SUITE := --numprocesses 2 --ignore $(PANDERA_SPARK) --ignore $(SNOWFLAKE)
# These import Airflow, Spark and PyIceberg, which `make test` does not install, so they hold no doctests.
NO_DOCTESTS := fairness_checks/airflow.py fairness_checks/sources/databases/spark.py fairness_checks/sources/arrow/iceberg.py

.PHONY: demo test test-heavy test-airflow test-lowest test-all lint benchmark
.NOTPARALLEL:

demo: $(VENV)/installed
	$(BIN)/fairness-checks run configs/hiring.yml

test test-heavy: export PATH := $(abspath $(BIN)):$(PATH)

# The core, pandera and Great Expectations.
test: $(VENV)/installed-test
	$(PYTEST) --numprocesses 1 -p tests.conftest --doctest-modules fairness_checks expectations $(NO_DOCTESTS:%=--ignore %)
	$(PYTEST) $(SUITE) -m "not ($(HEAVY))"

# What `test` leaves out: services, the browser and long simulations.
test-heavy: $(VENV)/installed-dev $(VENV)/pandas2 $(VENV)/fakesnow
	PYTHONPATH="$(abspath $(VENV)/pandas2)" $(PYTEST) --numprocesses 1 $(PANDERA_SPARK)
	PYTHONPATH="$(abspath $(VENV)/fakesnow)" $(PYTEST) --numprocesses 1 $(SNOWFLAKE)
	$(PYTEST) $(SUITE) -m "$(HEAVY)"

# The Airflow tests again, on the oldest release or on another: make test-airflow AIRFLOW=3.1.8
AIRFLOW ?= 2.11.0
test-airflow: $(VENV)/installed-dev $(VENV)/airflow-$(AIRFLOW)/installed
	FAIRNESS_TEST_AIRFLOW="$(abspath $(VENV)/airflow-$(AIRFLOW))/bin/python" $(PYTEST) --numprocesses 1 tests/airflow

# The core, the adapters, the databases and the object store, with every library at its floor.
LOWEST := $(VENV)/lowest
NOT_AT_LOWEST := tests/airflow tests/dbt tests/cli/test_action.py tests/sources/databases/test_dbt_model.py $(SNOWFLAKE) \
	tests/sources/lakehouse
# Spark 3.5 has no collations, which the SQL for Databricks needs too.
SPARK_AT_LOWEST := test_spark.py and not (collation or databricks or submit)
test-lowest: export PATH := $(abspath $(LOWEST)/bin):$(PATH)
# SQLAlchemy 1.4 has no dialect for psycopg 3.
test-lowest: export FAIRNESS_TEST_POSTGRES := $(subst +psycopg:,+psycopg2:,$(FAIRNESS_TEST_POSTGRES))
test-lowest: $(LOWEST)/installed
	$(LOWEST)/bin/pytest --quiet --dist loadfile --max-worker-restart 0 --numprocesses 2 $(NOT_AT_LOWEST:%=--ignore %) \
		-m "not (browser or slow)" -k "($(SPARK_AT_LOWEST) or not spark) and not partitions_too_small"

# DONE=test leaves out the half that has just been run.
test-all: $(filter-out $(DONE),test test-heavy)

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

$(VENV)/installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[$*]'
	touch $@

$(VENV)/pandas2: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-deps --target $@ pandas==2.3.3 pytz

$(VENV)/fakesnow: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-deps --target $@ fakesnow==0.12.1 sqlglot==30.22.0 \
		snowflake-connector-python==4.8.1 snowflake-sqlalchemy==1.11.1 asn1crypto==1.5.1 filelock==4.7.0 \
		platformdirs==4.16.0 pyopenssl==26.5.1 sortedcontainers==2.4.0 sqlalchemy==2.0.44 tomlkit==0.15.3

$(LOWEST)/installed: pyproject.toml constraints-lowest.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --no-compile --constraint constraints-lowest.txt \
		--editable '.[s3,spark,test]' psycopg2-binary 'moto[s3]' flask flask-cors
	touch $@

# Older Airflows admit later releases of the last three packages than they were made for.
$(VENV)/airflow-%/installed: pyproject.toml $(wildcard constraints-airflow-*.txt)
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --no-compile $(addprefix --constraint ,$(wildcard constraints-airflow-$*.txt)) \
		--editable '.[airflow,s3]' apache-airflow==$* apache-airflow-providers-postgres apache-airflow-providers-standard \
		'cryptography<46' 'sqlalchemy<2.1' 'universal-pathlib<0.3'
	touch $@
