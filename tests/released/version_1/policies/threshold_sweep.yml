# Expected: pass
# The ratio at about 50 cutoffs, each the same for everyone.
# The data is synthetic (data/make_loans.py).
name: Loan cutoff

data: {path: data/loans.csv}
groups: [sex, race]
decision: {column: score, at_least: 0.5}
label: repaid                           # optional: gives each cutoff's accuracy

checks:
  - threshold_sweep: {min_ratio: 0.8, nearby: 0.1}   # nearby: approves up to 10% more or fewer people
