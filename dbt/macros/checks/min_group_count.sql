{# Every known group has at least `min_count` rows, and there are at least `min_groups` of them. #}
{% test min_group_count(model) %}
{%- if execute %}
  {%- set options = fairness_checks.arguments(
    'min_group_count', kwargs, {'min_count': 30, 'min_groups': 2, 'expected': [], 'exempt_below_share': 0}
  ) %}
  {%- set min_count = fairness_checks.ranged('min_count', options.min_count, 'whole') %}
  {%- set min_groups = fairness_checks.ranged('min_groups', options.min_groups, 'whole') %}
  {%- set allowance = fairness_checks.ranged('exempt_below_share', options.exempt_below_share, 'allowance') %}
  {%- set plan = fairness_checks.plan(model, options) %}
  {%- set sql = plan.sql %}
  {%- set expected = fairness_checks.expected_groups(plan, options.expected) %}
{%- set relations %}
  {{ fairness_checks.tallies(plan) }},
  {{ fairness_checks.sized() }},
  standing as {{ sql.once }} (
    select *,
      {%- for label in expected %}
      {{ label.is_absent }} as absent_{{ loop.index }},
      {%- endfor %}
      known_groups >= {{ [2, min_groups] | min }} as judgeable,
      sum(case when known_groups >= {{ [2, min_groups] | min }} then 1 else 0 end) over () as judged_tables
    from sized
  ),
  findings as (
    {{ fairness_checks.table_finding(
      sql, "'fail'", "'below_min_count'", [['group_name'], ' has ', ['n'], ' of the {} rows needed.'.format(min_count)],
      group_name='group_name', total='n',
    ) }}
    from standing
    where known and n < {{ min_count }} and not {{ fairness_checks.below(sql, 'n', 'known_n + unknown_n', allowance, 1, 1) }}
    {%- for label in expected %}
    union all
    {{ fairness_checks.table_finding(
      sql, "'fail'", "'below_min_count'", ['{} is expected, but has no rows.'.format(label.name)],
      group_name=fairness_checks.literal(sql, label.name), total='0',
    ) }}
    from standing
    where heads_table and absent_{{ loop.index }}
    {%- endfor %}
    union all
    {{ fairness_checks.table_finding(
      sql, "'fail'", "'too_few_groups'", [['known_groups'], ' known groups, fewer than {}.'.format(min_groups)],
    ) }}
    from standing
    where heads_table and judgeable and known_groups < {{ min_groups }}
    union all
    {{ fairness_checks.no_evidence(plan, each_segment=true) }}
  )
{%- endset %}
{{ fairness_checks.verdict(plan, relations, options) }}
{%- endif %}
{% endtest %}

{# In a plain list, a label belongs to the attributes that have it, or to all if none does. #}
{% macro expected_groups(plan, given) %}
  {% set labels = [] %}
  {% for attribute, listed in (given.items() if given is mapping else [(none, given)]) %}
    {% if attribute is not none %}
      {% do fairness_checks.choice('expected', attribute, plan.attributes | map(attribute='attribute') | list) %}
    {% endif %}
    {% for label in fairness_checks.many(listed) %}
      {% set name = fairness_checks.name_of('an entry of `expected`', label) %}
      {% set seen = 'max(case when known and whole_key = {} then 1 else 0 end) over'.format(fairness_checks.key_of(plan.sql, name)) %}
      {% set belongs = '{0} (partition by attribute) = {0} ()'.format(seen) if attribute is none
        else 'attribute = ' ~ fairness_checks.literal(plan.sql, attribute) %}
      {% do labels.append({'name': name, 'is_absent': '{} and {} (partition by table_id) = 0'.format(belongs, seen)}) %}
    {% endfor %}
  {% endfor %}
  {% do return(labels) %}
{% endmacro %}
