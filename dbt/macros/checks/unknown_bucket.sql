{# Rows with no known group are present, not too many, and not treated differently. #}
{% test unknown_bucket(model) %}
{%- if execute %}
  {%- set options = fairness_checks.arguments(
    'unknown_bucket', kwargs, dict(fairness_checks.bucket_defaults(), required=true, warn_alpha=0.3)
  ) %}
  {%- set warn_alpha = fairness_checks.ranged('warn_alpha', options.warn_alpha, 'ratio') %}
  {%- set required = fairness_checks.choice('required', options.required, [true, false]) %}
  {%- set limits = {
    'max_share': fairness_checks.ranged('max_share', options.max_share, 'share'),
    'min_ratio': fairness_checks.ranged('min_ratio', options.min_ratio, 'ratio'),
    'alpha': fairness_checks.ranged('alpha', options.alpha, 'alpha'),
  } %}
  {%- set plan = fairness_checks.plan(model, options, intersections=false) %}
  {%- set sql = plan.sql %}
  {%- set adjusted_p = 'exp(greatest(known_n * ln(greatest(known_share, 1e-300)), -600)) * greatest(sharing_tables, 1)' %}
  {%- set under = fairness_checks.under(adjusted_p, "cast('{}' as " ~ sql.double ~ ')') %}
{%- set relations %}
  {{ fairness_checks.tallies(plan) }},
  {{ fairness_checks.standing(plan) }},
  {{ fairness_checks.skewed(sql, limits, plan.adverse) }},
  {#- A segment with no unknown rows fails only if it is too large for that to be chance, and warns if it nearly is. #}
  absences as (
    select *,
      known_share < 1 and not ({{ under.format(limits.alpha) }}) as by_chance,
      {{ 'true' if warn_alpha == 1 else under.format(warn_alpha) }} as unlikely
    from (
      select *,
        cast(sum(known_n) over (partition by attribute) as {{ sql.double }})
          / greatest(sum(known_n + unknown_n) over (partition by attribute), 1) as known_share
      from standing
      where heads_table
    ) as heads
    where unknown_n = 0 and {{ 'true' if required else 'false' }}
  ),
  findings as (
    {{ fairness_checks.table_finding(
      sql, "case when by_chance then 'warn' else 'fail' end", "'absent'",
      ['none of ', ['known_n'], ' rows is unknown or declined', ["case
        when by_chance then ', which could be chance in a segment this small.'
        else '. An upstream join or filter may have dropped the people who gave no answer.' end"]],
      group_name="'(unknown)'", total='0',
    ) }}
    from absences
    where unlikely or not by_chance
    union all
    {{ fairness_checks.bucket_findings(sql, "'fail'", limits, plan.adverse) }}
    union all
    {{ fairness_checks.no_evidence(plan) }}
  )
{%- endset %}
{{ fairness_checks.verdict(plan, relations, options) }}
{%- endif %}
{% endtest %}
