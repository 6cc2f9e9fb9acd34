# Written by `fairness-checks export dbt`. Change the policy and export again.
version: 2
models:
- name: scored_applicants
  data_tests:
  - fairness_checks.disparate_impact:
      name: scored_applicants_disparate_impact
      arguments:
        groups:
          sex: gender
          age:
            column: age
            bins: [40]
          sex_by_age: [sex, age]
        decision: {column: score, at_least: 0.6}
        min_ratio: 0.8
        alpha: 0.05
        warn_alpha: 0.3
        adjust: bonferroni
        reference: highest
        evidence: significant
        allow_all_selected: false
  - fairness_checks.min_group_count:
      name: scored_applicants_min_group_count
      arguments:
        groups:
          sex: gender
          age:
            column: age
            bins: [40]
          sex_by_age: [sex, age]
        decision: {column: score, at_least: 0.6}
        min_count: 30
        min_groups: 2
  - fairness_checks.unknown_bucket:
      name: scored_applicants_unknown_bucket
      arguments:
        groups:
          sex: gender
          age:
            column: age
            bins: [40]
        decision: {column: score, at_least: 0.6}
        required: true
        max_share: 0.2
        min_ratio: 0.8
        alpha: 0.05
        warn_alpha: 0.3
