# Expected: pass
# Applicants with a similar income and debt should get similar scores.
# The data is synthetic (data/make_loans.py).
name: Similar applicants

data: {path: data/loans.csv}
groups: [sex, race]

checks:
  - individual_fairness:
      score: score
      # One unit of distance is 10 (thousand) of income, or 0.1 of debt ratio.
      features: {income: 10, debt_ratio: 0.1}
      lipschitz: 0.3                    # the most that the score may change over one unit
