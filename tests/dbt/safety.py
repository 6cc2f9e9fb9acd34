"""Mistakes that must not pass, and their harmless look-alikes: the project's safety cases, and more of each kind."""

import csv
import json
from dataclasses import replace

import yaml

from tests.dbt.cases import CUTOFF, EDGES, EVEN, TEXT, THREE, Case, counted, small
from tests.dbt.project import REPOSITORY

FOLDER = REPOSITORY / "tests" / "safety" / "cases"
# These are about files, or need `attributes`, `id` or a form of data that the export refuses.
NOT_FOR_DBT = {
    "join-mostly-unmatched", "late-decimal-comma", "late-padded-keys", "late-repeated-id", "repeated-header", "zip",
    "date-of-birth", "event-log", "funnel-of-counts", "hispanic-overrides-race", "key-of-two-columns",
    "more-selected-than-total", "one-column-for-each-group", "outcome-is-a-date", "rate-and-total",
    "repeat-applicants", "selected-and-total", "several-answers",
}  # fmt: skip
# dbt refuses these as it compiles, and Python as a mistake in the policy.
REFUSED = {"safety_adverse_name"}
SHARED = {
    f"safety_{folder.name.replace('-', '_')}": folder
    for folder in sorted(FOLDER.iterdir())
    if folder.name not in NOT_FOR_DBT
}
EXPECTED = {name: json.loads((folder / "expected.json").read_text()) for name, folder in SHARED.items()}
PERSONAL = ["@example.org", "078-05-1120", "Lovelace"]


def shared_case(folder, expected):
    header, *rows = csv.reader((folder / "data.csv").read_text(encoding="utf-8").splitlines())
    policy = yaml.safe_load((folder / "policy.yml").read_text(encoding="utf-8"))
    del policy["data"]["path"]
    return Case(dict.fromkeys(header, TEXT), rows, policy, strict=expected["exit"] == 0)


def labelled(*labels):
    """A third column, with the same fair rows under each label."""
    return [(*row, label) for label in labels for row in EVEN]


def lossy(lost, codes):
    """B keeps A's rate of 40 in 100, but some of its rows have no decision."""
    rows = [("A", "y")] * 400 + [("A", "n")] * 600 + [("B", None)] * lost
    rows += [("B", "y" if row % 10 < 4 else "n") for row in range(1000 - lost)]
    return small(rows, codes, decision={"column": "d", "missing": "exclude"})


SCORES = [(group, score) for group in "AB" for score in ("0.9", "0.1")] * 20
BY = {"disparate_impact": {"by": "e"}}
PARTS = {"A": (20, 50), "B": (24, 60), "C": (28, 70)}
MANY_PARTS = {f"p{number}": (20 + number, 50 + number) for number in range(20)}

# B's rate is A's without those who left, and 0.4 of it with them.
LEAVERS = [("A", "y"), ("A", "n"), ("B", "y"), ("B", "n"), *[("B", "Left")] * 3] * 60
LEFT = {"column": "d", "withdrawn": ["left"]}

MORE = {
    "withdrawn_from_a_decision": small(LEAVERS, "uneven_loss", decision=LEFT),
    "withdrawn_from_a_list": small(LEAVERS, "uneven_loss", decision=LEFT | {"one_of": ["y"]}),
    "withdrawn_from_a_harm": small(LEAVERS, "uneven_loss", decision=LEFT | {"one_of": ["n"], "adverse": True}),
    "withdrawn_evenly": small([*LEAVERS, *[("A", "left")] * 180], "", decision=LEFT | {"none_of": ["n"]}),
    "withdrawn_from_a_cutoff": small(
        [*SCORES, ("A", "-1"), ("B", "left")], "", decision=CUTOFF | {"range": [0, 1], "withdrawn": [-1, "left"]}
    ),
    "withdrawn_mistyped": small(
        [*EVEN, ("A", "withdrawn")], "unmatched_values",
        decision={"column": "d", "one_of": ["yes"], "withdrawn": ["withdrawal"]},
    ),
    "near_withdrawn": small(
        [*EVEN, ("A", "withdrawn")], "unmatched_values", "funnel",
        stages=[{"column": "d", "one_of": ["yes"], "withdrawn": ["withdrawal"]}],
    ),
    "near_a_listed_rejection": small(
        [*EVEN, ("A", "rejected"), ("B", "rejcted")], "unmatched_values",
        decision={"column": "d", "none_of": ["no", "rejected"]},
    ),
    "near_a_listed_selection": small(
        [*EVEN, ("A", "hired"), ("B", "fired")], "", decision={"column": "d", "one_of": ["yes", "hired"]}
    ),
    "near_but_listed_out_of_scope": small(
        [*labelled("x"), ("A", "hired", "y"), ("A", "hire", "x")], "", types=THREE,
        decision={"column": "d", "one_of": ["yes", "hired"]}, data={"where": {"column": "e", "one_of": ["x"]}},
    ),
    "closed_filter": small(
        labelled("Dallas", "Waco"), "unreadable_value", types=THREE,
        data={"where": {"column": "e", "one_of": ["Dallas"], "none_of": ["Austin"]}},
    ),
    "withdrawn_code_outside_range": small(
        [*SCORES, ("A", "-1"), ("B", "1"), ("B", "0")], "", "funnel",
        stages=[{**CUTOFF, "range": [0, 1], "withdrawn": [-1]}],
    ),
    "filter_outside_range": small(
        labelled("30", "-1"), "out_of_range", types=THREE,
        data={"where": {"column": "e", "at_least": 18, "range": [0, 120]}},
    ),
    "filter_on_another_scale": small(
        labelled("30"), "wrong_scale", types=THREE, data={"where": {"column": "e", "at_least": 0.5}}
    ),
    "half_on_another_scale": small([(g, d.replace("0.9", "90")) for g, d in SCORES], "", decision=CUTOFF),
    "padded_numbers": small([*SCORES, ("A", "\u00a00.9\t"), ("B", "9e-0001\n")], "", decision=CUTOFF),
    "underscore_in_a_number": small([*SCORES, ("A", "1_0")], "unreadable_value", decision=CUTOFF),
    "infinite_text": replace(small([*SCORES, ("A", "inf")], "unreadable_value", decision=CUTOFF), stricter=True),
    "address_as_a_score": small([*SCORES, *[("A", "person1@example.org")] * 9], "unreadable_value", decision=CUTOFF),
    "name_as_a_decision": small([*EVEN, ("A", "Ada Lovelace")], "unreadable_value"),
    "id_among_groups": small([*EVEN, ("078-05-1120", "no")], "personal_value"),
    "address_among_segments": small(labelled("x", "ada@example.org"), "personal_value", BY, THREE),
    "street_among_groups": small([*EVEN, ("12 Quill St., Flat 2", "no")], "personal_value"),
    "long_number_among_groups": small([*EVEN, ("078051120", "no")], "personal_value"),
    "long_fraction_among_groups": counted({**PARTS, "0.1234567": (1, 2)}),
    "homes_as_segments": small(
        [(group, answer, f"Quillstraße {number}") for number in range(12) for group in "AB" for answer in "yn"],
        "personal_value", BY, THREE,
    ),
    "shops_as_segments": counted(
        {(group, f"{number} Quill Street"): (20, 50) for group in "AB" for number in (1, 2)}, codes=set(), by="job"
    ),
    "repeated_people": small(
        [(f"Lovelace {number}", "yn"[number % 2]) for number in range(12)] * 6, "too_many_groups"
    ),
    "rare_groups": small(
        EVEN + [(f"g{number}", answer) for number in range(50) for answer in "yn"], "too_many_groups"
    ),
    "repeated_people_as_segments": small(
        [("AB"[number % 2], answer, f"Lovelace {number}") for number in range(12) for answer in "yyn"],
        "too_many_groups", BY, THREE,
    ),
    "nines_alone": counted({"1": (20, 50), "2": (20, 50), "99": (20, 50)}, codes={"doubtful_label"}),
    "nine_after_eight": counted({"8": (20, 50), "9": (20, 50), "X": (20, 50)}, codes=set()),
    "x_beside_a_sex": counted({"F": (20, 50), "X": (20, 50)}, codes={"doubtful_label"}),
    "u_beside_both_sexes": counted({"F": (20, 50), "M": (20, 50), "U": (1, 5)}, codes=set()),
    "suspect_words": counted({**PARTS, "No wish to say": (2, 5)}, codes={"doubtful_label"}),
    "sum_of_some": counted({**PARTS, "All minorities": (52, 130)}, codes={"total_row"}),
    "sum_with_the_unknown": counted({**PARTS, None: (4, 10), "Overall": (76, 190)}, codes={"total_row"}),
    "sum_of_many": counted({**MANY_PARTS, None: (4, 10), "Everyone": (590, 1190)}, codes={"total_row"}),
    "sum_in_name_only": counted({**PARTS, "All Saints": (53, 130), "All others": (52, 130)}, codes=set()),
    "sum_of_segments": small(labelled("x", "y", "Both", "both"), "total_row", BY, THREE),
    "one_segment_selects_everyone": small([*labelled("x"), ("A", "y", "z"), ("B", "y", "z")], "", BY, THREE),
    "segments_select_all_or_none": small(
        [(group, answer, answer) for group, answer in EVEN], "no_evidence", BY, THREE
    ),
    "one_stage_selects_everyone": small(labelled("y"), "", "funnel", THREE, stages=["e", "d"]),
    "loss_that_warns": lossy(250, "uneven_loss"),
    "loss_that_changes_nothing": lossy(150, ""),
    "blanks_filtered_unevenly": small(
        labelled("x", "y") + [("B", "no", None)] * 80, "uneven_loss", BY, THREE,
        data={"where": {"column": "e", "one_of": ["x", "y"]}},
    ),
    "loss_across_small_segments": small(
        [(*row, f"s{job}") for job in range(40) for row in EVEN[:8] + [("B", None)] * 3],
        "uneven_loss", BY, THREE, decision={"column": "d", "missing": "exclude"},
    ),
    "intersections_with_a_slash": small(
        [("x / y", "y", "z"), ("x", "n", "y / z")] * 30, "below_threshold",
        {"disparate_impact": {"groups": ["both"]}}, THREE, groups={"g": "g", "e": "e", "both": ["g", "e"]},
    ),
}  # fmt: skip


def beside_another_attribute(case):
    """The case after an attribute that splits every row evenly, so that its own are in a later margin."""
    groups = case.policy["groups"]
    groups = {"site": "site", **({groups: groups} if isinstance(groups, str) else groups)}
    rows = [(*row, site) for row in case.rows for site in ("north", "south")]
    return replace(
        case, types=case.types | {"site": TEXT}, rows=rows, policy=case.policy | {"groups": groups}
    )


_SPLIT = [
    "name_as_a_decision", "id_among_groups", "nines_alone", "sum_of_some", "sum_of_segments", "text_in_bins",
    "blanks_filtered_unevenly", "missing_decision", "empty",
]  # fmt: skip
MORE |= {f"{name}_in_margins": beside_another_attribute((EDGES | MORE)[name]) for name in _SPLIT}

# Four people are too few for their value to be shown, however many margins hold them.
MORE["name_as_a_decision_in_margins"].rows += [("B", "Ada Lovelace", "north")] * 2

CASES = {name: shared_case(folder, EXPECTED[name]) for name, folder in SHARED.items()} | MORE
