"""No person's value reaches an error, a failure case, a validation result or Data Docs."""

import pickle
import traceback

import great_expectations as gx
import pandera.pandas as pa
import pandera.polars
import polars as pl
import pytest
from pandera.errors import SchemaError, SchemaErrors

import fairness_expectations as fx
from fairness_checks import adapters
from fairness_checks import pandera as fc
from tests.adapters.cases import FAILING, SCREEN
from tests.adapters.projects import Ratio, add_checkpoint

PEOPLE = FAILING.assign(
    email=[f"zelda{at}@example.org" for at in FAILING.index],
    twice=[f"zelda{at // 2}@example.org" for at in FAILING.index],
    person=[f"Zelda Quill{chr(97 + at % 26)}{chr(97 + at // 26)}" for at in FAILING.index],
)
MISTAKES = {
    "none": SCREEN,
    "an id as a group": {**SCREEN, "groups": "email"},
    "an id as a segment": {**SCREEN, "by": "email"},
    "a name as a segment": {**SCREEN, "by": "person"},
    "a repeated id": {**SCREEN, "id": "twice"},
    "an id as the count": {**SCREEN, "count": "email"},
    "an id as the decision": {**SCREEN, "decision": "email"},
    "a name as the score": {**SCREEN, "decision": {"column": "person", "at_least": 1}},
    "a filter that is nearly an id": {**SCREEN, "where": {"column": "email", "one_of": "elda1@example.org"}},
}


def assert_blocks_without_a_name(schema, frame, lazy):
    with pytest.raises((SchemaError, SchemaErrors)) as raised:
        schema.validate(frame, lazy=lazy)
    error = raised.value
    shown = [*traceback.format_exception(error), str(error.failure_cases), str(pickle.dumps(error))]
    assert "zelda" not in "".join(shown).lower()


def assert_no_name_is_stored(folder, expectations):
    suite = gx.ExpectationSuite("gate", expectations)
    checkpoint = add_checkpoint(fx.init_project(folder), suite, result_format="COMPLETE")
    [outcome] = checkpoint.run({"dataframe": PEOPLE}).run_results.values()
    assert [each.success for each in outcome.results] == [False] * len(expectations)
    stored = [path for path in (folder / "gx/uncommitted").rglob("*") if path.suffix in (".json", ".html")]
    assert {path.suffix for path in stored} == {".json", ".html"}
    assert not [path for path in stored if "zelda" in path.read_text(encoding="utf-8").lower()]


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("mistake", MISTAKES)
def test_pandera(mistake, lazy):
    schema = pa.DataFrameSchema(checks=fc.disparate_impact(**MISTAKES[mistake]))
    assert_blocks_without_a_name(schema, PEOPLE, lazy)


@pytest.mark.usefixtures("no_project_after")
def test_great_expectations(tmp_path):
    assert_no_name_is_stored(tmp_path, [Ratio(**arguments) for arguments in MISTAKES.values()])


@pytest.mark.parametrize("column", ["email", "person"])
def test_a_lazy_frame_that_cannot_be_computed(column):
    columns = {"hired": pandera.polars.Column(int, coerce=True)}
    schema = pandera.polars.DataFrameSchema(columns, checks=fc.disparate_impact(**SCREEN))
    assert_blocks_without_a_name(schema, pl.from_pandas(PEOPLE).lazy().with_columns(hired=column), False)


@pytest.mark.usefixtures("no_project_after")
def test_an_unforeseen_error_that_quotes_a_row(tmp_path, monkeypatch):
    monkeypatch.setattr(adapters, "judge", lambda *_, **__: float(PEOPLE["person"][0]))
    schema = pa.DataFrameSchema(checks=fc.disparate_impact(**SCREEN, raise_warning=True))
    with pytest.raises(SchemaError, match="stopped by ValueError"):
        schema.validate(PEOPLE)
    assert_blocks_without_a_name(schema, PEOPLE, True)
    assert_no_name_is_stored(tmp_path, [Ratio(**SCREEN)])
