schema_type: dataframe
api: pandas
columns: {}
checks:
- policy:
    groups:
      sex:
        column: sex
    decision:
      column: advanced
    name: Nightly screen
    data:
      count: people
    checks:
    - disparate_impact:
        window:
          runs: 7
  strict: false
  options:
    check_name: fairness_policy
    name: Nightly screen
