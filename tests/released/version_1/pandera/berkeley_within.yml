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
    name: Berkeley admissions, 1973, by department
    data:
      count: Freq
    checks:
    - disparate_impact:
        within:
        - column: Dept
  strict: false
  options:
    check_name: fairness_policy
    name: Berkeley admissions, 1973, by department
