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
    name: Loan model inputs
    checks:
    - proxies:
        features:
        - id
        - district
        - channel
        - income
        - debt_ratio
        - years_employed
        max_association: 0.3
  strict: false
  options:
    check_name: fairness_policy
    name: Loan model inputs
