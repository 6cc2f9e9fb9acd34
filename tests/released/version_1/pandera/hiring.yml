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
      age:
        column: age
        bins:
        - 40.0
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
    name: Hiring funnel
    data:
      attributes:
        path: data/self_id.csv
        key: applicant_id
      where:
      - column: status
        none_of:
        - duplicate
      id: applicant_id
    checks:
    - disparate_impact:
        alpha: 0.05
        min_ratio: 0.8
    - funnel:
        groups:
        - sex
        - race
        - age
    - min_group_count:
        min_count: 30
    - unknown_bucket:
        groups:
        - sex
        - race
        max_share: 0.2
  strict: false
  options:
    check_name: fairness_policy
    name: Hiring funnel
