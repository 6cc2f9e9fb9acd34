# Expected: warn
# The data of berkeley.yml (Bickel, Hammel and O'Connell, 1975), compared within departments.
# The ratio for women goes from 0.68 pooled to 1.06. Two warnings remain: the pooled ratio
# disagrees, and the departments differ from each other.
name: Berkeley admissions, 1973, by department

data:
  path: data/berkeley.csv
  count: Freq

groups:
  sex: Gender

decision: {column: Admit, one_of: [Admitted]}

checks:
  - disparate_impact: {within: [Dept]}
