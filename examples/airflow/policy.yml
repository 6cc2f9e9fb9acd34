name: Resume screen
groups:
  sex: gender
decision: {column: score, at_least: 0.6}
# Each night has new applicants, so the evidence of a gap adds up from night to night.
monitor: {rows: new}
checks:
  - disparate_impact
  - min_group_count
  - unknown_bucket
