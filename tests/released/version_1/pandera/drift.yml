schema_type: dataframe
api: pandas
columns: {}
checks:
- policy:
    groups:
      sex:
        column: sex
    decision:
      column: approved
    name: Loan approvals
    data:
      count: applications
    checks:
    - disparate_impact: {}
    - drift:
        baseline: data/release/result.json
        max_drop: 0.1
        within:
        - column: product
  strict: false
  options:
    check_name: fairness_policy
    name: Loan approvals
