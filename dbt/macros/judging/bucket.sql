{# Whether the rows with no known group could be hiding a disparity. #}

{% macro bucket_defaults() %}
  {% do return({'max_share': 0.5, 'min_ratio': 0.8, 'alpha': 0.05}) %}
{% endmacro %}

{# Defines `skewed`. In its worst case a group takes every rejected unknown row, and the reference takes every
   selected one. The reference's own worst case is against the runner-up. #}
{% macro skewed(sql, limits, adverse) %}
  {%- set unknown, known = ['unknown_x', 'unknown_n'], ['known_x', 'known_n'] %}
  rivalled as (
    select *,
      {%- for count in ['x', 'n'] %}
      unknown_x + case
        when place = 1 then {{ fairness_checks.per_table(count, 'place = 2', 'max') }}
        else {{ fairness_checks.per_table(count, 'place = 1', 'max') }}
      end as rival_{{ count }},
      {%- endfor %}
      n + unknown_n - unknown_x as worst_n
    from standing
    where known and known_groups >= 2
  ),
  suspect as (
    select distinct table_id, attribute, stage, segment, title, sharing_tables,
      unknown_x as x, unknown_n as n, known_x as y, known_n as m,
      cast('{{ limits.alpha }}' as {{ sql.double }}) / sharing_tables as share
    from rivalled
    where {{ fairness_checks.ratio_below(sql, ['x', 'worst_n', 'rival_x', 'rival_n'], adverse, limits.min_ratio) }}
      and ({{ fairness_checks.ratio_below(sql, unknown + known, adverse, limits.min_ratio) }}
        or {{ fairness_checks.ratio_below(sql, known + unknown, adverse, limits.min_ratio) }})
  ),
  {{ fairness_checks.significant(
    sql, 'skewed', 'suspect', ['table_id', 'attribute', 'stage', 'segment', 'title'], limits.alpha, two_sided=true
  ) }}
{% endmacro %}

{# In a segment of under `least_rows`, a large bucket is only a note. #}
{% macro bucket_findings(sql, status, limits, adverse, least_rows=0) -%}
  {%- set own, others = ('n - x', 'm - y') if adverse else ('x', 'y') %}
  {{ fairness_checks.table_finding(
    sql, status, "'too_large'",
    [['unknown_n'], ' of ', ['unknown_n + known_n'], ' rows are unknown, over the limit of {:g}%.'.format(limits.max_share * 100)],
    group_name="'(unknown)'", total='unknown_n',
  ) }}
  from standing
  where heads_table and {{ fairness_checks.below(sql, 'unknown_n', 'unknown_n + known_n', limits.max_share, 1, 1, operator='>') }}
    and (segment is null or unknown_n + known_n >= {{ least_rows }})
  union all
  {{ fairness_checks.table_finding(
    sql, status, "'skewed'",
    [
      'unknown rows {} at a different rate from known ones ('.format('had the adverse result' if adverse else 'were selected'),
      [own], '/', ['n'], ' against ', [others], '/', ['m'],
      '), and could hide a ratio below {}.'.format(limits.min_ratio),
    ],
    group_name="'(unknown)'", selected='x', total='n',
    adjusted_p=fairness_checks.decimals(sql, 'adjusted_p', 6),
  ) }}
  from skewed
{%- endmacro %}
