schema_type: dataframe
api: pandas
columns: {}
checks:
- policy:
    groups:
      sex:
        column: Gender
    decision:
      column: Admit
      one_of:
      - Admitted
    name: Berkeley admissions, 1973
    data:
      count: Freq
    checks:
    - disparate_impact: {}
  strict: false
  options:
    check_name: fairness_policy
    name: Berkeley admissions, 1973
