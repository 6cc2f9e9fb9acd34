schema_type: dataframe
api: pandas
columns: {}
checks:
- policy:
    groups:
      sex:
        column: sex
      race:
        column: race
    decision:
      column: score
      at_least: 0.5
    label:
      column: repaid
    name: Loan cutoff
    checks:
    - threshold_sweep:
        min_ratio: 0.8
        nearby: 0.1
  strict: false
  options:
    check_name: fairness_policy
    name: Loan cutoff
