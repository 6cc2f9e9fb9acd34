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
    name: Who applies
    checks:
    - representation:
        population:
          sex:
            Female: 0.51
            Male: 0.49
          race:
            White: 0.5
            Black: 0.2
            Hispanic: 0.3
        min_ratio: 0.8
  strict: false
  options:
    check_name: fairness_policy
    name: Who applies
