# Expected: warn
# Synthetic nightly batches of about 100 people a group. One night's ratio of 0.62 could be chance.
# Run the three files of data/nights in turn with --data, and the same --out: the third fails.
name: Nightly screen

data:
  path: data/nights/2027-01-01.csv
  count: people

groups: sex

decision: advanced

checks:
  - disparate_impact:
      window: {runs: 7}                 # this batch and up to six before it
