# Expected: warn
# The district reveals race, and time in the job reveals sex. The id reveals nothing.
# The data is synthetic (data/make_loans.py).
name: Loan model inputs

data: {path: data/loans.csv}
groups: [sex, race]

checks:
  - proxies:
      features: [id, district, channel, income, debt_ratio, years_employed]
      max_association: 0.3
