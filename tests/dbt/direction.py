"""What warns and what is only a note, adverse decisions, gaps at high rates, and tests that share no alpha."""

from copy import deepcopy
from dataclasses import replace

from tests.dbt.cases import CUTOFF, EVEN, counted, messy_case, near_the_line, small, small_segments


def adverse(case, codes=None):
    """The same people with the same results, where the decision states the harm."""
    policy = case.policy | {"decision": {"column": "hired", "one_of": ["no"], "adverse": True}}
    return replace(case, policy=policy, codes=codes)


def messy_harm(seed, **options):
    """A messy table whose decision is read the other way round."""
    case = messy_case(seed)
    policy = deepcopy(case.policy)
    policy["decision"]["adverse"] = True
    [settings] = policy["checks"][0].values()
    settings |= options
    return replace(case, policy=policy)


def by_job(groups, codes, check="disparate_impact", **options):
    """These segments, beside a fair one of 100 known rows."""
    fair = {("A", "fair"): (25, 50), ("B", "fair"): (25, 50)}
    return counted(fair | groups, check, set(codes.split()), by="job", **options)


def absent_from(rows, codes, **options):
    """A segment with no unknown row, where about one in ten is."""
    groups = {(None, "fair"): (6, 12), ("A", "x"): (1, rows // 2), ("B", "x"): (1, rows // 2)}
    return by_job(groups, codes, "unknown_bucket", **options)


HIGH_RATES = {"A": (285, 300), "B": (255, 300)}
MODERATE = {"A": (20, 40), "B": (13, 40)}
HIDDEN_HARMS = {"A": (95, 100), "B": (95, 100), None: (160, 200)}
LOST = [("A", "y")] * 100 + [("A", "n")] * 900 + [("B", "y")] * 70 + [("B", "n")] * 630 + [("B", None)] * 300
HARM = {"column": "d", "adverse": True}

WARNINGS = {
    "moderate_evidence": counted(MODERATE, codes={"inconclusive"}),
    "lower_warn_alpha": counted(MODERATE, codes=set(), warn_alpha=0.1),
    "warn_alpha_under_alpha": counted({"A": (60, 90), "B": (44, 90)}, codes={"below_threshold"}, warn_alpha=0.001),
    "every_low_pair": counted({"A": (20, 40), "B": (20, 40), "C": (0, 1)}, codes={"inconclusive"}, warn_alpha=1),
    "rival_is_not_the_reference": counted({"A": (16, 30), "B": (500, 1000), "C": (38, 100)}, codes={"inconclusive"}),
    "reference_may_be_behind": counted(MODERATE, codes={"inconclusive"}, reference="B"),
    "lone_segment": by_job({("A", "x"): (50, 100)}, ""),
    "mostly_lone_segments": by_job({("A", "x"): (25, 50), ("B", "y"): (25, 51)}, "no_evidence"),
    "mostly_lone_buckets": by_job(
        {("A", "x"): (25, 50), ("B", "y"): (25, 51)}, "no_evidence", "unknown_bucket", required=False
    ),
    "lone_segment_is_counted": by_job({("A", "x"): (25, 50)}, "no_evidence", "min_group_count"),
    "unselected_in_a_segment": by_job({("A", "x"): (0, 4), ("B", "x"): (1, 4)}, "", reference="A"),
    "small_segment_of_unknowns": by_job({("A", "x"): (1, 2), ("B", "x"): (1, 2), (None, "x"): (12, 25)}, ""),
    "segment_of_unknowns": by_job({("A", "x"): (1, 2), ("B", "x"): (1, 2), (None, "x"): (13, 26)}, "too_large"),
    "absent_by_chance": absent_from(4, ""),
    "absent_at_any_chance": absent_from(4, "absent", warn_alpha=1),
    "absent_and_unlikely": absent_from(30, "absent"),
    "near_every_low_pair": near_the_line(5, "disparate_impact", warn_alpha=1),
    "together_every_low_pair": small_segments(6, 10, [150, 300], min_ratio=1, warn_alpha=1, adjust="none"),
    "together_exact_warnings": small_segments(7, 20, [1, 4, 8], min_ratio=1, warn_alpha=0.9),
}  # fmt: skip

GAPS = {
    "gap": counted(HIGH_RATES, codes={"adverse_gap"}),
    "gap_without_evidence": counted(HIGH_RATES, codes={"adverse_gap"}, evidence="none"),
    "gap_to_the_rest": counted(HIGH_RATES, codes={"adverse_gap"}, reference="overall"),
    "gap_of_the_reference": counted(HIGH_RATES, codes={"adverse_gap"}, reference="B"),
    "gap_of_exactly_twice": counted({"A": (950, 1000), "B": (900, 1000)}, codes={"adverse_gap"}),
    "gap_under_twice": counted({"A": (950, 1000), "B": (901, 1000)}, codes=set()),
    "gap_to_two_rivals": counted({**HIGH_RATES, "C": (299, 300)}, codes={"adverse_gap"}),
    "gap_across_segments": counted(
        {(label, f"s{job}"): (kept, 20) for job in range(20) for label, kept in [("A", 19), ("B", 17)]},
        codes={"adverse_gap"}, by="job",
    ),
}  # fmt: skip

HARMS = {
    "harm": adverse(counted(HIGH_RATES), {"below_threshold"}),
    "harm_on_the_line": adverse(counted({"A": (9200, 10000), "B": (9000, 10000)}), set()),
    "harm_to_one_group": adverse(counted({"A": (300, 300), "B": (280, 300)}), {"below_threshold"}),
    "harm_to_nobody": adverse(counted({"A": (40, 40), "B": (40, 40)}), {"no_evidence"}),
    "harm_to_the_whole_reference": adverse(counted({"A": (0, 40), "B": (1, 40)}, reference="A"), set()),
    "harm_to_most": adverse(counted({"A": (45, 300), "B": (15, 300)}), {"adverse_gap"}),
    "harm_in_the_bucket": adverse(counted(HIDDEN_HARMS, "unknown_bucket"), {"skewed"}),
    "harm_beside_the_bucket": adverse(counted(HIDDEN_HARMS), {"skewed"}),
    "harm_among_the_lost": small(LOST, "uneven_loss", decision=HARM | {"missing": "exclude"}),
    "harm_when_missing": small(LOST, "below_threshold", decision=HARM | {"missing": "unfavorable"}),
    "harm_by_a_cutoff": small([("A", "0.1"), ("B", "0.9")] * 30, "below_threshold", decision=CUTOFF | HARM),
    "harm_mistyped": small(
        [*EVEN, ("A", "fired"), ("B", "firde")], "unmatched_values", decision=HARM | {"one_of": ["yes", "fired"]}
    ),
    "harm_near_highest": adverse(near_the_line(6, "disparate_impact")),
    "harm_near_overall": adverse(near_the_line(7, "disparate_impact", reference="overall")),
    "harm_near_bucket": adverse(near_the_line(8, "unknown_bucket")),
    "harm_together": adverse(small_segments(8, 30, [2, 5, 30], min_ratio=0.9)),
    "harm_together_overall": adverse(small_segments(9, 12, [20, 90], min_ratio=0.95, reference="overall")),
    "harm_together_without_evidence": adverse(small_segments(10, 8, [2, 5, 30], evidence="none")),
    **{f"harm_messy_{seed}": messy_harm(seed) for seed in (0, 2, 3)},
}  # fmt: skip

UNADJUSTED = {
    "unadjusted_reference_behind": counted({"A": (10, 90), "B": (60, 90)}, codes=set(), reference="A", adjust="none"),
    "unadjusted_highest": near_the_line(9, "disparate_impact", adjust="none"),
    "unadjusted_overall": near_the_line(10, "disparate_impact", adjust="none", reference="overall"),
    "unadjusted_together": small_segments(11, 30, [1, 4, 8], min_ratio=1, adjust="none", reference="B"),
    "unadjusted_without_evidence": small_segments(5, 8, [2, 5, 30], evidence="none", adjust="none"),
    "unadjusted_harm": messy_harm(5, adjust="none"),
}  # fmt: skip

# Fisher's p is exactly 1/40 and 3/20, so that the adjusted p is on `alpha` and on `warn_alpha`.
TIES = {
    "on_alpha": counted({"A": (13, 14), "B": (0, 2)}),
    "on_warn_alpha": counted({"A": (17, 19), "B": (0, 1)}),
}

CASES = WARNINGS | GAPS | HARMS | UNADJUSTED | TIES
