"""Reading runs back from a report folder, on this machine or in a store."""

from fairness_checks.stored.catalog import RUNS, SUMMARIES, Catalog, stored_runs
from fairness_checks.stored.places import place
from fairness_checks.stored.results import RESULT, load_result

__all__ = ["RESULT", "RUNS", "SUMMARIES", "Catalog", "load_result", "place", "stored_runs"]
