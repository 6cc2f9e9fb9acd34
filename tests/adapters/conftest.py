import uuid

import great_expectations as gx
import pandas as pd
import pytest
import sqlalchemy as sa
from great_expectations.data_context.data_context.context_factory import project_manager
from great_expectations.data_context.types.base import ProgressBarsConfig

from tests.support import to_spark


@pytest.fixture
def no_project_after():
    yield
    project_manager.set_project(None)


@pytest.fixture
def context(no_project_after):
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    return context


@pytest.fixture(params=["pandas", "sqlite", "postgres", "spark"])
def source(request, context, tmp_path):
    """A data source on each of Great Expectations' engines."""
    if request.param == "pandas":
        yield Frames(context.data_sources.add_pandas("source"), lambda frame: frame)
    elif request.param == "spark":
        spark = request.getfixturevalue("spark")
        yield Frames(
            context.data_sources.add_spark("source", persist=False),
            lambda frame: to_spark(spark, frame),
        )
    else:
        on_sqlite = request.param == "sqlite"
        url = f"sqlite:///{tmp_path}/test.db" if on_sqlite else request.getfixturevalue("postgres_url")
        add = context.data_sources.add_sqlite if on_sqlite else context.data_sources.add_postgres
        tables = Tables(add("source", connection_string=url), url)
        yield tables
        tables.drop()


class Frames:
    def __init__(self, datasource, convert):
        self.datasource, self.convert = datasource, convert

    def batch(self, frame):
        asset = self.datasource.add_dataframe_asset(uuid.uuid4().hex)
        return asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": self.convert(frame)})


class Tables:
    def __init__(self, datasource, url):
        self.datasource, self.names = datasource, []
        self.database = sa.create_engine(url, poolclass=sa.pool.NullPool)

    def asset(self, frame: pd.DataFrame):
        self.names.append(name := f"t_{uuid.uuid4().hex}")
        frame.to_sql(name, self.database, index=False)
        return self.datasource.add_table_asset(name, table_name=name)

    def batch(self, frame):
        return self.asset(frame).add_batch_definition_whole_table("all").get_batch()

    def drop(self):
        self.datasource.get_execution_engine().close()
        self.datasource.get_engine().dispose()
        for name in self.names:
            sa.Table(name, sa.MetaData()).drop(self.database)
