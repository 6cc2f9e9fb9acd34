# Expected: warn
# A synthetic night at a ratio of 0.67. One such night only warns. Run it with five dates in turn, as
# --as-of 2027-01-01 and so on, and the same --out: the fifth blocks.
name: Nightly screen, monitored

data:
  path: data/monitored_night.csv
  count: people

groups: sex

decision: advanced

monitor:
  rows: new                             # each batch holds new people, so evidence adds up

checks:
  - disparate_impact
