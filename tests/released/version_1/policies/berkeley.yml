# Expected: fail
# Graduate admissions to six departments at Berkeley in 1973, from the counts published by
# Bickel, Hammel and O'Connell (1975). Pooled, women were admitted at 0.68 of men's rate.
# berkeley_within.yml compares within departments, where that gap goes away.
name: Berkeley admissions, 1973

data:
  path: data/berkeley.csv
  count: Freq                           # each row stands for this many applicants

groups:
  sex: Gender

decision: {column: Admit, one_of: [Admitted]}

checks:
  - disparate_impact
