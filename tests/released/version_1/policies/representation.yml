# Expected: fail
# The applicants are compared with an invented population, in which 30% are Hispanic.
# The data is synthetic (data/make_loans.py).
name: Who applies

data: {path: data/loans.csv}
groups: [sex, race]

checks:
  - representation:
      min_ratio: 0.8
      population:
        sex: {Female: 51%, Male: 49%}
        race: {White: 50%, Black: 20%, Hispanic: 30%}
