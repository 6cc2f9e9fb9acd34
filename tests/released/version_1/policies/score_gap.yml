# Expected: fail
# Scores are alike for women and men, but credit limits are not.
# The data is synthetic (data/make_loans.py).
name: Loan scores and limits

data: {path: data/loans.csv}
groups: [sex, race]

checks:
  - score_gap: {name: score, score: score}
  - score_gap: {name: credit limit, score: limit, max_difference: 0.2}   # in standard deviations
