# Expected: fail
# Synthetic loan decisions, months after release. The ratio is still above 0.8, but has dropped
# by more than 0.1, mostly because women now apply more often for the product that is harder to get.
name: Loan approvals

data:
  path: data/loans_june.csv
  count: applications

groups: sex

decision: approved

checks:
  - disparate_impact
  - drift:
      baseline: data/release/result.json    # from running data/release/holdout.yml
      max_drop: 0.1
      within: [product]
