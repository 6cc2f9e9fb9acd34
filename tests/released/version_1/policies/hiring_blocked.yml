# Expected: fail
# The funnel of hiring.yml, after a retrained model began to score women lower. The data is synthetic.
name: Hiring funnel, retrained model

data:
  path: data/applicants_retrained.csv
  attributes: {path: data/self_id.csv, key: applicant_id}
  where:
    - {column: status, none_of: [duplicate]}

groups:
  sex: gender
  race: race
  sex_by_race: [sex, race]

stages:
  - {name: screen, column: score, at_least: 0.6}
  - {name: interview, column: interview, one_of: [pass], withdrawn: [no show]}
  - {name: offer, column: offered}

decision: {column: score, at_least: 0.6}

checks:
  - disparate_impact                    # judges the screen
  - funnel: {groups: [sex, race]}       # finds the stage most responsible
  - min_group_count
  - unknown_bucket: {max_share: 0.2}
