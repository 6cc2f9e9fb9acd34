# Expected: fail
# Mortgage approvals in the layout of the CFPB's HMDA files for 2007 to 2017, with labels.
# The sample is synthetic (data/make_examples.py). For a real file:
#   fairness-checks run configs/hmda.yml --data hmda_2017.csv
# Public HMDA files hold no credit scores, so a gap here is a reason to look, and explains nothing.
name: HMDA mortgage approvals

data:
  path: data/hmda_synthetic.csv
  where:
    # The lender decided: 1 originated, 2 approved but not accepted, 3 denied. This leaves out
    # withdrawn and incomplete applications, purchased loans and preapproval requests.
    - {column: action_taken, one_of: [1, 2, 3]}

# "Information not provided ..." and "Not applicable" are unknown by default.
groups:
  race: applicant_race_name_1
  ethnicity: applicant_ethnicity_name
  sex: applicant_sex_name

# From 2018 `action_taken` keeps its codes, but the `_name` columns are gone. Use these groups.
# "... Not Available" is unknown by default, and "Joint" is a group of its own.
#   race: {column: derived_race, unknown: [Free Form Text Only]}
#   ethnicity: {column: derived_ethnicity, unknown: [Free Form Text Only]}
#   sex: derived_sex
#   age: {column: applicant_age, unknown: [8888, 9999]}

decision: {column: action_taken, one_of: [1, 2]}

checks:
  - disparate_impact
  - min_group_count: {severity: warn}
  - unknown_bucket
