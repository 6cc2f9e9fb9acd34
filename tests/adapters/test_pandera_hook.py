"""The hook touches only our schemas, and a pandera that goes round it blocks."""

import pandas as pd
import pandera.pandas as pa
import pytest
from pandera.api.base.schema import BaseSchema
from pandera.backends.base import BaseSchemaBackend
from pandera.errors import SchemaDefinitionError

from fairness_checks import pandera as fc
from tests.adapters.cases import FAILING, PASSING, SCREEN, run_python

LATER_PANDERA = """
import pandera, pandera.polars
from pandera.api.base.schema import BaseSchema
pandera.__version__ = "0.99.0"
"""
POLARS_FINDS_ITS_BACKEND_ELSEWHERE = """
pandera.polars.DataFrameSchema.get_backend = vars(BaseSchema)["get_backend"]
"""
NO_GET_BACKEND = """
del BaseSchema.get_backend
"""


def test_other_schemas_keep_panderas_own_backend():
    assert isinstance(pa.DataFrameSchema(checks=pa.Check(len)).get_backend(PASSING), BaseSchemaBackend)
    assert isinstance(pa.DataFrameSchema.get_backend(PASSING), BaseSchemaBackend)


def test_the_returned_frame_names_its_schema():
    schema = pa.DataFrameSchema(checks=fc.disparate_impact(**SCREEN))
    assert schema.validate(PASSING).pandera.schema is schema


@pytest.mark.parametrize("options", [{"head": 80}, {"lazy": True}])
def test_a_check_called_outside_the_hook_is_an_error(monkeypatch, options):
    monkeypatch.setattr(BaseSchema, "get_backend", vars(BaseSchema)["get_backend"]._original)
    check = fc.disparate_impact(**SCREEN, raise_warning=True)
    schema = pa.DataFrameSchema(checks=check, drop_invalid_rows="lazy" in options)
    with pytest.raises(SchemaDefinitionError, match="outside the validation of its schema"):
        schema.validate(FAILING, **options)


def test_a_check_called_by_hand_or_by_another_check_is_an_error():
    check = fc.disparate_impact(**SCREEN)
    schema = pa.DataFrameSchema(checks=[fc.min_group_count(groups="sex"), pa.Check(check)])
    for call in (check, schema.validate):
        with pytest.raises(SchemaDefinitionError, match="outside the validation of its schema"):
            call(FAILING)


@pytest.mark.parametrize("change", ["", POLARS_FINDS_ITS_BACKEND_ELSEWHERE, NO_GET_BACKEND])
@pytest.mark.slow
def test_a_later_pandera_is_refused_if_it_would_skip_the_checks(change, tmp_path):
    script = f"{LATER_PANDERA}{change}import fairness_checks.pandera"
    run = run_python(script, tmp_path)
    assert run.returncode == (1 if change else 0), run.stderr
    assert ("pandera 0.99.0 would skip the fairness checks" in run.stderr) == bool(change)


@pytest.mark.service
def test_partitions_too_small_to_fail_cannot_pass_a_failing_frame():
    import dask.dataframe as dd

    frame = pd.DataFrame({"sex": ["F", "M"] * 200, "hired": [1, 1, 0, 1] * 100})
    schema = pa.DataFrameSchema(checks=fc.disparate_impact(groups="sex", decision="hired"))
    with pytest.raises(SchemaDefinitionError, match="one partition at a time"):
        fc.validate(schema, dd.from_pandas(frame, npartitions=50)).compute()
