# Expected: pass
# A score of 0.7 should mean the same chance of repaying in every group.
# The data is synthetic (data/make_loans.py).
name: Loan score calibration

data: {path: data/loans.csv}
groups: [sex, race]
label: repaid                           # the true outcome

checks:
  - calibration: {score: score, bands: 5, max_difference: 0.05}
