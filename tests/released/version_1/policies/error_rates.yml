# Expected: fail
# Synthetic loan decisions from a back-test, in which refused applications have an outcome too.
# Error rates are equal, but base rates are not, so precision differs by 13 points.
name: Loan model back-test

data:
  path: data/loan_outcomes.csv
  count: applications

groups: age_band

decision: approved
label: repaid                           # blank where the outcome is not known yet

checks:
  - equalized_odds: {min_ratio: 0.8}
  - predictive_parity: {max_difference: 0.1}
