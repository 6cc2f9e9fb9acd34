# Expected: pass
# The tables of a New York City Local Law 144 bias audit, on synthetic scores (data/make_examples.py).
# Some small categories have low ratios, which could be chance. After a run:
#   fairness-checks export ll144 fairness-reports/runs/RUN_ID
name: Resume scoring tool

data: data/screening_scores.csv

# The rule uses the EEO-1 categories. `labels` maps your own values to them.
groups:
  sex: sex
  race_ethnicity: race_ethnicity
  sex_by_race_ethnicity: [sex, race_ethnicity]

# A tool that scores is audited on the share above the median. For one that selects, name its
# yes/no column: `decision: advanced`.
decision: {column: score, above: median}

checks:
  - disparate_impact
  # The export leaves categories under 2% out of the impact ratios only because this declares it.
  - min_group_count: {exempt_below_share: 2%}
  - unknown_bucket

# For `fairness-checks export model-card`.
model:
  name: Resume scorer
  version: "2.1"
  intended_use: Orders applications for a recruiter's review.
  population: Applicants for hourly roles in New York City.
  limits:
    - Not validated for promotions.
    - Reads resumes in English only.
