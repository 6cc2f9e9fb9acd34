# Expected: warn
# Time in the job differs by sex among people with the same ability to repay.
# The data is synthetic (data/make_loans.py).
name: Loan inputs against their purpose

data: {path: data/loans.csv}
groups: [sex, race]

checks:
  - input_accountability:
      target: capacity                  # what the inputs are meant to measure
      features: [income, debt_ratio, years_employed]
