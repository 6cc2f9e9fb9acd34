{# Excluded and withdrawn rows leave no trace in a table, so a group that loses far more of them could hide a gap. #}

{# Rows that a filter removes for a blank can only warn. #}
{% macro possible_losses(plan, strict) %}
  {% set excludes = plan.steps | selectattr('withdrawn') | list or 'exclude' in plan.steps | map(attribute='missing')
    or (plan.steps | length > 1 and plan.out_of_order == 'exclude') %}
  {% do return((['excluded'] if excludes else []) + (['blank'] if strict and plan.filters else [])) %}
{% endmacro %}

{# Defines `uneven`: the groups that kept x of n rows, over 10 points fewer than the others' y of m and beyond chance,
   and that would fail if the lost rows were rejections. #}
{% macro uneven_losses(sql, alpha) %}
  losing as (
    select kept.*, versus, ratio
    from (
      select table_id, loss, attribute, stage, segment, title, group_key, group_name, n - lost as x, n,
        known_n - n - (known_lost - lost) as y, known_n - n as m,
        cast('{{ alpha }}' as {{ sql.double }}) / count(*) over (partition by loss) as share
      from all_lines
      where loss <> 'none' and known and known_groups >= 2
    ) as kept
    full join (select table_id, group_key, versus, ratio from flagged where code = 'below_threshold' and place = 1) as failing
      on failing.table_id = kept.table_id and failing.group_key = kept.group_key
    where coalesce(ratio >= 0 and {{ fairness_checks.loses_more(sql, 10) }}, false)
  ),
  {{ fairness_checks.significant(sql, 'uneven', 'losing', [
    'table_id', 'loss', 'attribute', 'stage', 'segment', 'title', 'group_key', 'group_name', 'versus', 'ratio',
  ], alpha) }}
{% endmacro %}

{% macro loses_more(sql, points) -%}
  100 * (cast(y as {{ sql.exact }}) * n - cast(x as {{ sql.exact }}) * m) > {{ points }} * cast(n as {{ sql.exact }}) * m
{%- endmacro %}

{% macro loss_findings(sql, rule) -%}
  {%- set ratio = fairness_checks.shown_ratio('ratio') %}
  {{ fairness_checks.table_finding(
    sql, "case when loss = 'excluded' and {} then 'fail' else 'warn' end".format(fairness_checks.loses_more(sql, 25)),
    "'uneven_loss'",
    [
      ['n - x'], ' of ', ['n'], ' rows of ', ['group_name'],
      ["case when loss = 'blank' then ' were filtered out for a blank' else ' were excluded or withdrew' end"],
      ', against ', ['m - y'], ' of ', ['m'],
      ' for the others. If they had the unfavourable result, it would read: ', ['group_name'],
    ] + fairness_checks.standing_to(sql, rule) + ['.'],
    group_name='group_name', versus='versus', total='n', ratio=ratio, adjusted_p=fairness_checks.decimals(sql, 'adjusted_p', 6),
  ) }}
  from uneven
{%- endmacro %}
