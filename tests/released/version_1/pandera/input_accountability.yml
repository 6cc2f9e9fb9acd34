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
    name: Loan inputs against their purpose
    checks:
    - input_accountability:
        features:
        - income
        - debt_ratio
        - years_employed
        target: capacity
  strict: false
  options:
    check_name: fairness_policy
    name: Loan inputs against their purpose
