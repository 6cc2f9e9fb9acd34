"""Synthetic tables, each with a one-check policy, that the SQL and the Python library must judge alike."""

import json
import random
from dataclasses import dataclass
from itertools import pairwise

from tests.dbt.project import REPOSITORY

TEXT, WHOLE, DOUBLE, SINGLE, BOOLEAN = "varchar", "bigint", "double precision", "real", "boolean"
NAN = float("nan")
REFERENCE = json.loads((REPOSITORY / "tests/reference/verdicts.json").read_text())["cases"]

# No warning comes beside these, so their cases run the shorter SQL that is the default.
ERRORS = {
    "no_rows", "missing_decision", "unreadable_value", "unmatched_values", "out_of_order", "bad_count", "total_row",
    "too_many_groups", "out_of_range", "wrong_scale", "personal_value",
}  # fmt: skip


@dataclass
class Case:
    types: dict
    rows: list
    policy: dict
    codes: set | None = None
    # Python judges this table, and the SQL refuses it.
    stricter: bool = False
    strict: bool = True


def counted(groups, check="disparate_impact", codes=None, **options):
    """A case from (selected, total) by label, or by (label, segment)."""
    rows = []
    for key, (selected, total) in groups.items():
        label, segment = key if isinstance(key, tuple) else (key, None)
        rows += [(label, segment, "yes", selected), (label, segment, "no", total - selected)]
    policy = {"data": {"count": "n"}, "groups": "g", "decision": "hired", "checks": [{check: options}]}
    return Case({"g": TEXT, "job": TEXT, "hired": TEXT, "n": WHOLE}, rows, policy, codes)


def reference_case(case):
    if "groups" in case:
        return counted({**case["groups"], None: case.get("unknown", (0, 0))}, case["check"])
    stages = [f"stage_{number}" for number in range(len(case["stage_statuses"]))]
    rows = [
        (label, here - further, *(stage < passed for stage in range(len(stages))))
        for label, reached in case["reached"].items()
        for passed, (here, further) in enumerate(pairwise([*reached, 0]))
    ]
    policy = {"data": {"count": "n"}, "groups": "g", "stages": stages, "checks": ["funnel"]}
    return Case({"g": TEXT, "n": WHOLE, **dict.fromkeys(stages, BOOLEAN)}, rows, policy)


SEXES = [
    ["Female", "female ", " FEMALE", "Fe\u200bmale", "Ｆｅｍａｌｅ"],
    ["Male", "male", "MALE\u00a0"],
    ["Non binary", "non  binary", "Non\tBinary"],
    [None, "", " ", "Declined", "N/A", "I don’t wish to answer", "Sex Not Available", "NULL", "\\N"],
]
RACES = [
    ["1", "1.0", "01", "+1.00", "yes"],
    ["2", "2,0", " 2"],
    ["Métis", "Me\u0301tis", "MÉTIS"],
    ["Weiß", "WEISS"],
    ["O'Neil \\ 100%", "o’neil \\ 100%"],
    ["NA"],
    ["9", "9.0", "?", "Information not provided by applicant"],
]
MESSY_TYPES = {
    "Sex": TEXT, "race": TEXT, "age": WHOLE, "job": TEXT, "status": TEXT, "score": DOUBLE, "rounded": SINGLE,
    "typed": TEXT, "interview": TEXT, "offered": BOOLEAN, "furthest": TEXT, "n": WHOLE,
}  # fmt: skip
GROUPS = {
    "sex": "sex",
    "race": {"column": "race", "labels": {"1": "Black", "2": "Weiß", "NA": "Unknown"}, "unknown": ["9"]},
    "age": {"column": "age", "bins": [40, 55], "unknown": ["999"], "labels": {"55 and over": "Older"}},
    "both": ["sex", "race"],
}
DECISIONS = [
    {"column": "score", "at_least": 0.6, "missing": "exclude"},
    {"column": "rounded", "at_least": 0.7, "missing": "unfavorable"},
    {"column": "typed", "above": 0.3, "at_most": 0.8, "missing": "exclude"},
    {"column": "interview", "one_of": ["pass", "true"], "missing": "unfavorable"},
    {"column": "interview", "none_of": ["fail"], "missing": "exclude"},
    {"column": "offered", "missing": "unfavorable"},
]
STAGES = [
    {"name": "screen", "column": "score", "at_least": 0.3, "missing": "exclude", "withdrawn": ["-1"]},
    {"column": "interview", "one_of": ["pass", "1"], "withdrawn": ["no show"], "missing": "unfavorable"},
    {"name": "offer", "column": "offered", "missing": "exclude"},
]
LADDER = {"column": "furthest", "order": ["applied", ["call", "visit"], "hired"], "withdrawn": ["left"]}
FILTERS = [{"column": "status", "none_of": ["test", "duplicate"]}, {"column": "age", "at_least": 21}]


def messy_rows(rng):
    handicap = {key: rng.choice([1, 1, 1, 0.85, 0.6]) for key in range(len(SEXES) + len(RACES))}
    for _ in range(rng.choice([150, 600])):
        sex = rng.choices(range(len(SEXES)), [10, 10, 1, 3])[0]
        race = rng.choices(range(len(RACES)), [8, 8, 4, 1, 1, 1, 3])[0]
        merit = handicap[sex] * handicap[len(SEXES) + race]
        score = round(rng.random() * merit**0.5, 1)
        passed = rng.random() < 0.7 * merit
        yield (
            rng.choice(SEXES[sex]),
            rng.choice(RACES[race]),
            rng.choice([None, 999, 39, 40, 55, *range(18, 70, 5)]),
            rng.choices(["Sales", "sales ", "Ops", "7", "7.0", None, "Rare"], [30, 5, 30, 9, 3, 5, 1])[0],
            rng.choices(["ok", "Test", None], [20, 1, 1])[0],
            rng.choices([score, None, NAN, -1], [30, 1, 1, 1])[0],
            rng.choices([score, None, NAN], [30, 1, 1])[0],
            rng.choices([str(score), f" {score * 10:.0f}e-1", "", "NA", None], [20, 5, 1, 1, 1])[0],
            rng.choice(
                ["Pass", "pass ", "Y", "1.0"] if passed else ["fail", "FAIL", "fail", "No  Show", None]
            ),
            rng.choices([passed and rng.random() < 0.8, True, None], [30, 1, 1])[0],
            rng.choice(["Hired", "hired", "visit"] if passed else ["applied", "Call", "applied", "left"]),
            rng.choice([0, 1, 1, 2, 3]),
        )


def messy_case(seed):
    rng = random.Random(seed)
    check = ["disparate_impact", "funnel", "unknown_bucket", "disparate_impact", "min_group_count"][seed % 5]
    options = {
        "by": rng.choice(
            [
                [],
                [],
                ["job"],
                [
                    "job",
                    {
                        "column": "age",
                        "bins": [30],
                    },
                ],
            ]
        )
    }
    if rng.random() < 0.4:
        options["groups"] = rng.sample(sorted(GROUPS), 2)
    if check == "min_group_count":
        options |= {
            "min_count": rng.choice([5, 30]),
            "min_groups": rng.choice([1, 2, 3]),
            "expected": rng.choice([[], ["FEMALE", "Martian"]]),
            "exempt_below_share": rng.choice([None, 0.05]),
        }
    else:
        options |= {"min_ratio": rng.choice([0.8, 0.9, 2 / 3]), "alpha": rng.choice([0.05, 0.3])}
    if check == "unknown_bucket":
        options["max_share"] = rng.choice([0.5, 0.15])
        options["warn_alpha"] = 1
    elif check != "min_group_count":
        options["reference"] = rng.choice(["highest", "highest", "overall", {"sex": "MALE", "race": "black"}])
        options["evidence"] = rng.choices(["significant", "none"], [5, 1])[0]
    policy = {
        "data": {"where": FILTERS[: rng.randrange(3)], "count": rng.choice([None, "n"])},
        "groups": GROUPS,
        "checks": [{check: options}],
    }
    if check == "funnel" or rng.random() < 0.2:
        policy["stages"] = rng.choice([STAGES, STAGES, LADDER])
        policy["out_of_order"] = rng.choice(["passed", "failed", "exclude"])
    else:
        policy["decision"] = rng.choice(DECISIONS)
    return Case(MESSY_TYPES, list(messy_rows(rng)), policy)


def near_the_line(seed, check, **options):
    """Many segments whose groups are of every size, with rates that put p-values near their shares."""
    rng = random.Random(seed)
    groups = {}
    for segment in range(60):
        rate = rng.uniform(0.05, 0.98)
        for label in ["A", "B", "C", None][rng.choice([0, 0, 1]) :]:
            total = rng.choice([3, 12, 29, 30, 80, 400, 3000])
            groups[label, f"s{segment}"] = round(total * rate * rng.choice([1, 1, 0.8, 0.7, 0.4])), total
    return counted(groups, check, by="job", **options)


def small_segments(seed, segments, sizes, **options):
    """Only the segments together can show a gap, and the groups' rates put its p-value near their shares."""
    rng = random.Random(seed)
    groups = {}
    for segment in range(segments):
        rate = rng.choice([0.03, 0.3, 0.5, 0.95])
        for label, merit in zip("ABCDEF", [1, 0.95, 0.85, 0.75, 0.65, 0.5], strict=True):
            total = rng.choice(sizes)
            groups[label, f"s{segment}"] = sum(rng.random() < rate * merit for _ in range(total)), total
    return counted(groups, by="job", **options)


def small(rows, codes, check="disparate_impact", types=None, **policy):
    policy = {"groups": "g", "checks": [check], **({} if "stages" in policy else {"decision": "d"}), **policy}
    return Case(types or {"g": TEXT, "d": TEXT}, rows, policy, set(codes.split()), strict=codes not in ERRORS)


EVEN = [(group, answer) for group in "AB" for answer in ("yes", "no")] * 20
THREE = {"g": TEXT, "d": TEXT, "e": TEXT}
CUTOFF = {"column": "d", "at_least": 0.7}
TEMPLATE_TEXTS = [
    "{{ 1 }}",
    "{% x",
    "{# y #}",
    "var('z')",
    'it\'s \\ "50%"',
    "NO",
    "010",
    "off",
    "[1]",
    "a\nb",
]

# Each names the codes that it must return, so that two engines cannot agree on nothing.
EDGES = {
    "empty": small([], "no_rows"),
    "empty_counts": small([], "no_rows", "min_group_count"),
    "empty_bucket": small([], "no_rows", "unknown_bucket"),
    "empty_funnel": small([], "no_rows", "funnel", stages=["d"]),
    "all_filtered": small(EVEN, "no_rows", data={"where": {"column": "g", "one_of": ["C"]}}),
    "missing_decision": small([*EVEN, ("A", None)], "missing_decision"),
    "nan_score": small(
        [("A", 0.9), ("B", NAN)], "missing_decision", types={"g": TEXT, "d": DOUBLE}, decision=CUTOFF
    ),
    "single_precision": small(
        [("A", 0.7), ("B", 0.9), ("A", 0.1), ("B", 0.1)] * 40, "", types={"g": TEXT, "d": SINGLE}, decision=CUTOFF
    ),
    "decimal_score": small(
        [("A", "0.70"), ("B", "0.69")] * 40, "below_threshold", types={"g": TEXT, "d": "numeric(4, 2)"},
        decision=CUTOFF,
    ),
    "text_score": small([("A", "0.9"), ("B", "high")], "unreadable_value", decision=CUTOFF),
    "not_yes_or_no": small([*EVEN, ("A", "maybe")], "unreadable_value"),
    "mistyped_none_of": small(EVEN, "unmatched_values", decision={"column": "d", "none_of": ["rejected"]}),
    "text_in_bins": small(
        [("30", "y"), ("old", "y")], "unreadable_value", groups={"age": {"column": "g", "bins": [40]}}
    ),
    "total_row": small([*EVEN, ("Grand Total", "yes")], "total_row"),
    "named_total": small(
        [*EVEN, ("Total", "yes")], "", groups={"g": {"column": "g", "labels": {"total": "Total"}}}
    ),
    "identifier": small([(f"p{number}", "yes") for number in range(10)], "too_many_groups"),
    "negative_count": small(
        [("A", "y", "5"), ("B", "y", "-1")], "bad_count", types=THREE, data={"count": "e"}
    ),
    "out_of_order": small(
        [("A", "y", "y"), ("B", "n", "y")], "out_of_order", "funnel", THREE, stages=["d", "e"]
    ),
    "blank_after_rejection": small(
        [(group, *steps) for group in "AB" for steps in [("y", "y"), ("n", None)]] * 20, "", "funnel",
        THREE, stages=["d", "e"],
    ),
    "nobody_reaches_the_end": small(
        [("A", "y", "n"), ("B", "y", "n")], "no_evidence", "funnel", THREE, stages=["d", "e"]
    ),
    "unlisted_step": small(
        [*EVEN, ("A", "maybe")], "unreadable_value", "funnel", stages={"column": "d", "order": ["no", "yes"]}
    ),
    "lost_at_a_step": small(
        [("A", "Interview"), ("B", "Interview"), ("A", "Interview"), ("B", "Assessment")] * 30, "below_threshold",
        "funnel", stages={"column": "d", "order": ["Assessment", "Interview"]},
    ),
    "absent_reference": counted({"A": (5, 9), "B": (5, 9)}, codes={"no_evidence"}, reference="C"),
    "reference_behind": counted({"A": (10, 90), "B": (60, 90)}, codes={"above_reference"}, reference="A"),
    "reference_unselected": counted(
        {"A": (0, 40), "B": (1, 40)}, codes={"reference_unselected"}, reference="A"
    ),
    "rare_selections": counted({"A": (90, 10**9), "B": (55, 10**9)}, codes={"below_threshold"}),
    "huge_and_close": counted(
        {"A": (10**9, 2 * 10**9), "B": (10**9 - 75_000, 2 * 10**9)}, codes={"below_threshold"}, min_ratio=1
    ),
    "top_group_hides": counted(
        {"A": (50, 100), "B": (48, 100), None: (0, 60)}, "unknown_bucket", codes={"skewed"}
    ),
    "too_few_groups": small(EVEN, "too_few_groups", {"min_group_count": {"min_groups": 3}}),
    "bucket_without_decision": small(EVEN, "absent", "unknown_bucket", decision=None),
    "template_text": small(
        [(text, "no") for text in TEMPLATE_TEXTS] * 3, "below_min_count",
        {"min_group_count": {"expected": TEMPLATE_TEXTS, "min_count": 4}},
        groups={"{{ g }}": {"column": "g", "labels": {text: text for text in TEMPLATE_TEXTS}}},
    ),
}  # fmt: skip

CASES = {
    **{f"reference_{number}": reference_case(case) for number, case in enumerate(REFERENCE)},
    **{f"messy_{seed}": messy_case(seed) for seed in range(20)},
    "near_highest": near_the_line(1, "disparate_impact"),
    "near_overall": near_the_line(2, "disparate_impact", reference="overall"),
    "near_named": near_the_line(3, "disparate_impact", reference="B"),
    "near_bucket": near_the_line(4, "unknown_bucket"),
    "together_exact": small_segments(1, 60, [0, 1, 2, 5], min_ratio=0.9, alpha=0.3),
    "together_exact_overall": small_segments(
        2, 12, [3, 12, 20], min_ratio=0.9, alpha=0.3, reference="overall"
    ),
    "together_exact_named": small_segments(3, 100, [1, 4, 8], min_ratio=0.9, reference="C"),
    "together_normal": small_segments(4, 10, [150, 300], min_ratio=1, alpha=0.3),
    "together_without_evidence": small_segments(5, 8, [2, 5, 30], evidence="none"),
    "many_groups": counted({f"g{number}": (100 + 7 * number, 600) for number in range(60)}),
    **EDGES,
}
