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
    label:
      column: repaid
    name: Loan score calibration
    checks:
    - calibration:
        score: score
        bands: 5
        max_difference: 0.05
  strict: false
  options:
    check_name: fairness_policy
    name: Loan score calibration
