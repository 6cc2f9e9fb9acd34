"""Dates as people write them: in ages, periods, `latest_by` and `present`."""

import datetime as dt
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from fairness_checks import DataError, PolicyError
from tests.safety.batches import counts, judge

AGE = {"column": "born", "age_at": "applied", "bins": [40]}
STYLES = {
    "stored": lambda moment: moment,
    "iso": lambda moment: f"{moment:%Y-%m-%dT%H:%M}",
    "american": lambda moment: f"{moment:%-m/%-d/%Y %-I:%M:%S %p}",
    "british": lambda moment: f"{moment:%d/%m/%Y %H:%M}",
    "german": lambda moment: f"{moment:%d.%m.%Y %H:%M}",
    "short name": lambda moment: f"{moment:%-d %b %Y %H:%M}",
    "long name": lambda moment: f"{moment:%B %-d, %Y, %-I:%M %p}",
    "short year": lambda moment: f"{moment:%d-%b-%y %H:%M}".upper(),
}


def applicants():
    """Many turn 40 within two days of applying. Each applies twice, within hours."""
    draw, rows = np.random.default_rng(2), []
    for who in range(120):
        first = dt.datetime(2026, 1, 1) + dt.timedelta(minutes=int(draw.integers(500_000)))
        born = first.replace(year=first.year - draw.choice([25, 40, 40, 60]))
        born += dt.timedelta(int(draw.integers(-2, 3)))
        for applied in first, first + dt.timedelta(minutes=int(draw.integers(1, 900))):
            rows.append((who, born, applied, int(draw.integers(2))))
    return pd.DataFrame(rows, columns=["who", "born", "applied", "d"])


def assert_read_as_python_reads_them(style, place):
    rows = applicants()
    expected = Counter()
    for _, born, applied, hired in rows[1::2].itertuples(index=False):
        age = applied.year - born.year - ((applied.month, applied.day) < (born.month, born.day))
        expected[f"{applied:%Y-%m}", "under 40" if age < 40 else "40 and over"] += np.array([hired, 1])
    written = rows.assign(born=rows.born.map(STYLES[style]), applied=rows.applied.map(STYLES[style]))
    check = {"disparate_impact": {"by": {"column": "applied", "every": "month"}}}
    result = judge(place(written), check, {"age": AGE}, data={"id": "who", "latest_by": "applied"})
    found = {
        (table.segment["applied"], group): figures
        for at, table in enumerate(result.checks[0].counted_tables)
        for group, figures in counts(result, at).items()
    }
    assert found == {key: tuple(figures) for key, figures in expected.items()}


@pytest.mark.parametrize("style", STYLES)
def test_every_style(style):
    assert_read_as_python_reads_them(style, lambda frame: frame)


@pytest.mark.parametrize("style", ["stored", "american", "short year"])
def test_every_engine(on_engine, style):
    assert_read_as_python_reads_them(style, on_engine)


def ages(born, data=None, place=lambda frame: frame, **attribute):
    rows = pd.DataFrame({"born": born, "d": 1})
    groups = {"age": AGE | {"age_at": "2026-04-01"} | attribute}
    result = judge(place(rows), groups=groups, data=data or {})
    return {group: total for group, (_, total) in counts(result).items()}


def test_blanks_and_stand_ins_are_unknown(on_engine):
    born = ["1 Apr 1986", "2 April 1986", "1986-04-02", "", None, "Declined", "1/1/1900", "0000-00-00"]
    found = ages(born, place=on_engine, unknown=["1900-01-01", "0000-00-00"])
    assert found == {"under 40": 2, "40 and over": 1, "(unknown)": 5}


def test_stored_dates_with_blanks(on_engine):
    born = pd.to_datetime(["1986-04-01", "1986-04-02", None])
    assert ages(born, place=on_engine) == {"under 40": 1, "40 and over": 1, "(unknown)": 1}


@pytest.mark.parametrize(
    ("born", "date_format", "group"),
    [
        (["03/06/1986"], "%m/%d/%Y", "40 and over"),
        (["03/06/1986"], "%d/%m/%Y", "under 40"),
        (["03061986"], "%d%m%Y", "under 40"),
        (["19860306"], None, "40 and over"),
        (["03.06.1986"], None, "under 40"),
        # The value that settles it may come last.
        (["03/06/1986"] * 3000 + ["03/13/1986"], None, "40 and over"),
        (["03/06/1986"] * 3000 + ["13/06/1986"], None, "under 40"),
    ],
)
def test_the_whole_column_settles_day_and_month(born, date_format, group):
    assert ages(born, {"date_format": date_format}) == {group: len(born)}


@pytest.mark.parametrize(
    ("born", "says"),
    [
        (["03/06/1986", "04/04/1990"], "date_format"),
        (["03/13/1986", "13/03/1986"], "some dates with the day first"),
        (["03/13/1986", "02/30/1986"], "not a date in 1 row"),
        (["1986", "1990"], "not a date in 2 rows"),
        (["1986-01-01", "1900-01-01"], "below 0 or over 115 in 1 row"),
        (["1986-01-01", "2027-01-01"], "below 0 or over 115 in 1 row"),
    ],
)
def test_dates_that_cannot_be_read(born, says):
    with pytest.raises(DataError, match=says):
        ages(born)


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"bins": []}, "need `bins`"),
        ({"age_at": "3/6/2026"}, "two ways"),
        ({"data": {"date_format": "mdy"}}, "%m/%d/%Y"),
    ],
)
def test_policies_that_cannot_be_right(options, says):
    with pytest.raises(PolicyError, match=says):
        ages(["1986-01-01"], **options)


def hired(dates, place=lambda frame: frame, **decision):
    rows = pd.DataFrame({"g": "A", "on": dates})
    return judge(place(rows), decision={"column": "on", "present": True} | decision)


def test_present(on_engine):
    written = hired(["2026-04-15", "4/16/2026", " ", "", None, "N/A", "-", "TBD"], on_engine, none_of="TBD")
    assert counts(written) == {"A": (2, 8)}
    stored = hired(pd.to_datetime(["2026-04-15", "2026-04-16", None]), on_engine)
    assert counts(stored) == {"A": (2, 3)}
    assert [(each.value, each.rows) for each in stored.outcomes] == [
        ("(any date or number)", 2),
        ("(blank)", 1),
    ]


def test_present_on_other_values():
    assert counts(hired([dt.date(2026, 4, 15), None, None])) == {"A": (1, 3)}
    assert counts(hired([52000.5, np.nan, np.nan])) == {"A": (1, 3)}
    assert counts(hired(["Weak interview", "No licence", None], present=False)) == {"A": (1, 3)}
    assert hired(["2026-04-15", "left", None], withdrawn="left").accounting.withdrawn == 1


@pytest.mark.parametrize("value", ["not hired", "No", "0", "0000-00-00", "1900-01-01", "12/31/9999"])
def test_a_stand_in_is_not_present(value):
    dates = ["2026-04-15", None] + [value] * 5
    with pytest.raises(DataError, match="in 5 rows, which may stand for no value"):
        hired(dates)
    assert counts(hired(dates, none_of=value)) == {"A": (1, 7)}


def test_a_refusal_in_words_is_not_selected():
    words = ["Signed", "NaT"] + ["Not hired"] * 5
    with pytest.raises(DataError, match="'Not hired' in 5 rows"):
        hired(words)
    assert counts(hired(words, none_of="Not hired")) == {"A": (1, 7)}
    assert counts(hired(["Rejected at interview", None], adverse=True)) == {"A": (1, 2)}
