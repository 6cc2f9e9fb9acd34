schema_type: dataframe
api: pandas
columns: {}
checks:
- policy:
    groups:
      race:
        column: applicant_race_name_1
      ethnicity:
        column: applicant_ethnicity_name
      sex:
        column: applicant_sex_name
    decision:
      column: action_taken
      one_of:
      - '1'
      - '2'
    name: HMDA mortgage approvals
    data:
      where:
      - column: action_taken
        one_of:
        - '1'
        - '2'
        - '3'
    checks:
    - disparate_impact: {}
    - min_group_count:
        severity: warn
    - unknown_bucket: {}
  strict: false
  options:
    check_name: fairness_policy
    name: HMDA mortgage approvals
