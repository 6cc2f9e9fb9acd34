"""Candidate models side by side: is any less discriminatory than the incumbent, at no real loss?"""

from fairness_checks.candidates.comparison import MAX_LOSS, Candidate, Comparison, compare

__all__ = ["MAX_LOSS", "Candidate", "Comparison", "compare"]
