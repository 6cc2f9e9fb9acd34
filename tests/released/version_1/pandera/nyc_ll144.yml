schema_type: dataframe
api: pandas
columns: {}
checks:
- policy:
    groups:
      sex:
        column: sex
      race_ethnicity:
        column: race_ethnicity
      sex_by_race_ethnicity:
        intersection:
        - sex
        - race_ethnicity
    decision:
      column: score
      above: median
    name: Resume scoring tool
    model:
      name: Resume scorer
      version: '2.1'
      intended_use: Orders applications for a recruiter's review.
      population: Applicants for hourly roles in New York City.
      limits:
      - Not validated for promotions.
      - Reads resumes in English only.
    checks:
    - disparate_impact: {}
    - min_group_count:
        exempt_below_share: 0.02
    - unknown_bucket: {}
  strict: false
  options:
    check_name: fairness_policy
    name: Resume scoring tool
