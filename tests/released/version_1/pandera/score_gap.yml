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
    name: Loan scores and limits
    checks:
    - score_gap:
        name: score
        score: score
    - score_gap:
        name: credit limit
        score: limit
        max_difference: 0.2
  strict: false
  options:
    check_name: fairness_policy
    name: Loan scores and limits
