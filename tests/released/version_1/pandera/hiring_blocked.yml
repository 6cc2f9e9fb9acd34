schema_type: dataframe
api: pandas
columns: {}
checks:
- policy:
    groups:
      sex:
        column: gender
      race:
        column: race
      sex_by_race:
        intersection:
        - sex
        - race
    decision:
      column: score
      at_least: 0.6
    stages:
    - column: score
      at_least: 0.6
      name: screen
    - column: interview
      one_of:
      - pass
      name: interview
      withdrawn:
      - no show
    - column: offered
      name: offer
    name: Hiring funnel, retrained model
    data:
      attributes:
        path: data/self_id.csv
        key: applicant_id
      where:
      - column: status
        none_of:
        - duplicate
    checks:
    - disparate_impact: {}
    - funnel:
        groups:
        - sex
        - race
    - min_group_count: {}
    - unknown_bucket:
        max_share: 0.2
  strict: false
  options:
    check_name: fairness_policy
    name: Hiring funnel, retrained model
