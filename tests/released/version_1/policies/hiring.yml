# Expected: pass
# A three-stage hiring funnel on synthetic data (data/make_hiring.py).
name: Hiring funnel

data:
  path: data/applicants.csv
  # Demographics are held apart from the decisions, and joined on this key.
  attributes: {path: data/self_id.csv, key: applicant_id}
  id: applicant_id                      # a person who appears twice is an error
  where:
    - {column: status, none_of: [duplicate]}

groups:
  sex: gender                           # "Prefer not to say" is a usual spelling of unknown
  race: race
  age: {column: age, bins: [40]}        # "under 40" and "40 and over"
  sex_by_race: [sex, race]

# Each stage describes the favourable result.
stages:
  - {name: screen, column: score, at_least: 0.6}
  - {name: interview, column: interview, one_of: [pass], withdrawn: [no show]}
  - {name: offer, column: offered}

# The automated decision. Without this line it would be passing every stage.
decision: {column: score, at_least: 0.6}

checks:
  - disparate_impact: {min_ratio: 0.8, alpha: 0.05}
  - funnel: {groups: [sex, race, age]}
  - min_group_count: {min_count: 30}
  - unknown_bucket: {max_share: 0.2, groups: [sex, race]}
