schema_type: dataframe
api: pandas
columns: {}
checks:
- policy:
    groups:
      sex:
        column: sex
    decision:
      column: current
      at_least: 0.5
    label:
      column: repaid
    name: Loan approval candidates
    checks:
    - disparate_impact: {}
  strict: false
  options:
    check_name: fairness_policy
    name: Loan approval candidates
