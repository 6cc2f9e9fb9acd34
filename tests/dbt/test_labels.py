"""The macros read labels as the Python library does."""

import json
import random

import pytest

from fairness_checks import labels, no_answers, privacy
from fairness_checks.counting import label_guards
from fairness_checks.policy import harms
from tests.dbt.cases import TEXT
from tests.dbt.project import dbt

pytestmark = pytest.mark.service

PHRASES = sorted({*no_answers.UNKNOWN_SPELLINGS, *no_answers.UNKNOWN_OPENINGS})
ASCII = [
    *("F", "m.", "M / f / F", "f/m", "U.S.", "a . .", ".", "_", "_a__b_", "a_/_01", "01 / 02 / +3.50", "a / / b"),
    *("1.0.", "-0.0", "2,0", "007", "1.50", "5.", "1e3", "N.A.", "\\N", "<NA>", "(unknown)", "[blank]", "()", "(x)"),
    *("Black (unknown)", "Unknown (9)", "9 - Not stated", "a - missing - b", "I would rather not say", "Irefuse"),
    *("Race not available", "No wish to say", "Swish", "Non-disclosure", "Confused", "Asian", "Two or More"),
    *("ada@example.org", "a@b", "@home", "078-05-1120", "x078-05-1120", "078 05-1120", "123.456.789-09"),
    *("QQ 12 34 56 C", "(555) 010-9999", "2027-01-31"),
    *PHRASES,
    *(f"3 - {phrase.title().replace(' ', '_')} (x)." for phrase in PHRASES),
]  # fmt: skip
ACCENTED = [
    "Não informado", "Na\u0303o informado", "Non renseigné", "Möchte ich nicht sagen", "I don’t wish to answer",
    "Ｆ", "ＭＡＬＥ", "Weiß", "Oﬃce", "Nº 1", "m²", "Acme™", "Other…", "ΟΔΟΣ", "\ufeffa\u00a0b", "non\u2011binary",
]  # fmt: skip
VARIANTS = ["Level Ⅱ", "ｶﾞｲ", "①"]
WORDS = [
    "hired",
    "offer accepted",
    "rejected",
    "selected",
    "active",
    "inactive",
    "grade 1",
    "grade 2",
    "site a",
]
WORDS += [
    "site b",
    "tier ii",
    "tier iii",
    "-12",
    "12",
    "#12",
    "abc",
    "bac",
    "aab",
    "abb",
    "no-show",
    "métis",
    "+",
]


def mistyped(rng, word):
    for _ in range(rng.randrange(1, 4)):
        at = rng.randrange(len(word) + 1)
        start, rest = word[:at], word[at:]
        word = start + rng.choice([rest[1:], "e" + rest, "x" + rest[1:], rest[1::-1] + rest[2:], rest + "ed"])
    return labels.label_key(word)


RNG = random.Random(0)
TYPOS = sorted({mistyped(RNG, word) for word in WORDS * 20} - {*WORDS, *labels.NO_OUTCOME_SPELLINGS})
LISTED = [WORDS[0::2], WORDS[1::2]]
COLUMNS = [
    *("Laid Off", "isRejected", "LAY_OFF", "wasLAIDOff", "LOANDenied2", "undenied", "notes_hired", "research", "é"),
    *(f"{prefix}{stem}ed" for stem in harms.HARMS + harms.BENEFITS for prefix in ("", "un", "is_", "not_", "Non-")),
]  # fmt: skip

MODELS = {
    "harms": """
        {% set named = [] %}
        {% for column in COLUMNS if fairness_checks.names_a_harm(column) %}{% do named.append(column) %}{% endfor %}
        select '{{ tojson(fairness_checks.harm_words()) }}' as words, '{{ tojson(named) }}' as named""",
    "cleaned": """
        {% set scan = fairness_checks.new_scan(source('loaded', 'spellings')) %}
        {% do fairness_checks.read_column(scan, 'label') %}
        with counted as ({{ fairness_checks.crossed(scan, none) }}),
        {{ fairness_checks.labelled(scan, [scan.asked]) }}
        select raw_0, raw_0_key, raw_0_kind from labelled""",
    "listed": """
        {% for label in ASCII %}{{ 'union all ' if not loop.first }}
        select {{ loop.index }} as place, {{ fairness_checks.key_of(fairness_checks.dialect(), label) }} as label_key
        {% endfor %} order by place""",
    "near": """
        {% set conditions = [] %}
        {% for listed in LISTED %}{% do conditions.append({
          'column': 'c', 'one_of': listed, 'none_of': [], 'withdrawn': [], 'scope': 'true',
          'label': {'key': 'word_%d' % loop.index0, 'quoted': 'word_%d' % loop.index0},
        }) %}{% endfor %}
        with cells as (select * from {{ source('loaded', 'typos') }}),
        {{ fairness_checks.near_spellings(fairness_checks.dialect(), conditions) }}
        select distinct listed, unlisted from near_spellings""",
    "words": "select {{ fairness_checks.literal(fairness_checks.dialect(), "
    "tojson(dict(fairness_checks.vocabulary(), **fairness_checks.no_answers()))) }} as words",
}


@pytest.fixture(scope="module")
def built(project):
    # Each list's own words are absent, and the other's are among the values.
    typos = [(typo, typo) for typo in TYPOS] + list(zip(*reversed(LISTED), strict=True))
    project.load({
        "spellings": ({"label": TEXT}, [(label,) for label in ASCII + ACCENTED + VARIANTS]),
        "typos": ({"word_0": TEXT, "word_1": TEXT}, typos),
    })  # fmt: skip
    tables = [{"name": "spellings"}, {"name": "typos"}]
    project.write(
        "models/sources.yml", {"sources": [{"name": "loaded", "schema": project.schema, "tables": tables}]}
    )
    for name, text in MODELS.items():
        text = (
            text.replace("ASCII", repr(ASCII))
            .replace("LISTED", repr(LISTED))
            .replace("COLUMNS", repr(COLUMNS))
        )
        (project.folder / "models" / f"{name}.sql").write_text(
            f"{{% if execute %}}{text}{{% endif %}}\n-- {{{{ source('loaded', 'spellings') }}}} "
            "{{ source('loaded', 'typos') }}\n",
            encoding="utf-8",
        )
    process, _ = dbt(project.folder, "run")
    assert process.returncode == 0, process.stdout
    with project.connect() as connection:
        return {
            name: connection.execute(f"select * from {project.schema}.{name}").fetchall() for name in MODELS
        }


def kind(label):
    key = labels.label_key(label)
    if no_answers.is_unknown(key):
        return "unknown"
    if privacy.is_identifier(label):
        return "identifier"
    return "suspect" if no_answers.is_doubtful(key, ()) else "plain"


def test_values_have_pythons_keys_and_kinds(built):
    found = {label: (key, kind) for label, key, kind in built["cleaned"] if label not in VARIANTS}
    assert found == {label: (labels.label_key(label), kind(label)) for label in ASCII + ACCENTED}


def test_a_letter_with_two_spellings_is_folded_or_refused(project, built):
    found = {label: (key, kind) for label, key, kind in built["cleaned"]}
    for label in VARIANTS:
        assert (
            found[label] == (labels.label_key(label), "plain")
            if project.url
            else found[label][1] == "unfoldable"
        )


def test_listed_values_have_pythons_keys(built):
    assert [key for _, key in built["listed"]] == [labels.label_key(label) for label in ASCII]


def test_near_spellings_are_pythons(built):
    expected = {
        (f"column 'c' names {word!r}", other)
        for listed, others in (LISTED, reversed(LISTED))
        for word in listed
        for other in TYPOS + others
        if labels.is_near(word, other)
    }
    assert len(expected) > 100
    assert set(built["near"]) == expected


def test_the_macros_know_the_same_words_as_python(built):
    [(words,)] = built["words"]
    words = json.loads(words)
    assert label_guards._SUM_WORDS.pattern == rf"\b({'|'.join(words.pop('sum'))})\b"
    assert {key: value if isinstance(value, str) else set(value) for key, value in words.items()} == {
        "missing": labels.MISSING_SPELLINGS,
        "no_outcome": labels.NO_OUTCOME_SPELLINGS,
        "ambiguous": labels.AMBIGUOUS_SPELLINGS,
        "total": labels.TOTAL_SPELLINGS,
        "yes": {word for word, truth in labels.TRUTH.items() if truth},
        "no": {word for word, truth in labels.TRUTH.items() if not truth},
        "spellings": no_answers.UNKNOWN_SPELLINGS,
        "openings": set(no_answers.UNKNOWN_OPENINGS),
        "subjects": set(no_answers.SUBJECTS),
        "ending": no_answers.UNKNOWN_ENDING,
    }


def test_the_same_columns_are_named_like_harms(built):
    words, named = map(json.loads, *built["harms"])
    assert words == {"harms": [*harms.HARMS], "benefits": [*harms.BENEFITS], "negations": [*harms.NEGATIONS]}
    assert named == [column for column in COLUMNS if harms.is_named_like_a_harm(column)]
