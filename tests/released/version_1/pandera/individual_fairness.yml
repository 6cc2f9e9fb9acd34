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
    name: Similar applicants
    checks:
    - individual_fairness:
        score: score
        features:
          income: 10.0
          debt_ratio: 0.1
        lipschitz: 0.3
  strict: false
  options:
    check_name: fairness_policy
    name: Similar applicants
