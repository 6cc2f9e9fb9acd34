# Expected: fail
# An applicant-tracking system's export as it comes, with a row for each change of stage. The data
# is synthetic (data/make_ats_export.py), and its resume screen holds older applicants back.
name: Applicant-tracking export

data:
  path: data/ats_export.csv
  id: [Candidate ID, Job Req ID]        # one application; a candidate may make several
  keep: furthest                        # its last row often says only "Rejected"
  date_format: "%m/%d/%Y"               # needed only if no day in a column is over 12

groups:
  sex: Gender
  race:
    column: Race
    separator: ";"                      # "Asian; White"
    multiple: Two or More Races
    # Ethnicity is asked apart, and takes the place of race.
    override: {column: Hispanic/Latino, label: Hispanic or Latino}
  age: {column: Date of Birth, age_at: Date Applied, bins: [40]}

stages:
  column: Stage
  order:
    - [Application Review, Rejected]    # a rejection takes nobody further
    - Phone Screen
    - Interview
    - [Offer, Offer Declined, Hired]    # the employer's last decision is the offer
  withdrawn: [Candidate Withdrew]       # counted at the stages they passed, and not as rejected

checks:
  - funnel
  - min_group_count: {min_count: 20}
  - unknown_bucket
