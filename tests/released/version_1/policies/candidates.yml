# Expected: fail
# A lending model that leans on a proxy for sex, and two that could replace it, scored on one
# synthetic holdout set (data/make_examples.py). `run` judges the current one. To see all three:
#   fairness-checks compare configs/candidates.yml current no_proxy:0.45 simple
name: Loan approval candidates

data: data/holdout.csv

groups: sex

decision: {column: current, at_least: 0.5}
label: repaid                           # the true outcome, for accuracy

checks:
  - disparate_impact
