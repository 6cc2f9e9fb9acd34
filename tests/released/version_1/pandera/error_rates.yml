schema_type: dataframe
api: pandas
columns: {}
checks:
- policy:
    groups:
      age_band:
        column: age_band
    decision:
      column: approved
    label:
      column: repaid
    name: Loan model back-test
    data:
      count: applications
    checks:
    - equalized_odds:
        min_ratio: 0.8
    - predictive_parity:
        max_difference: 0.1
  strict: false
  options:
    check_name: fairness_policy
    name: Loan model back-test
