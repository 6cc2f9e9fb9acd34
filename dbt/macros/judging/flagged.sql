{# The verdict on each pair of groups, and the findings about them. #}

{# The pairs of `source` whose p-value matters. A warning may allow a larger p than a failure does, so each `share`
   here is one of `level`, the largest adjusted p that is reported. #}
{% macro suspects(sql, rule, source, columns, level) -%}
  select {{ columns | join(', ') }}, share * cast('{{ level / rule.alpha }}' as {{ sql.double }}) as share
  from {{ source }}
  where {{ 'is_low and is_firm' if rule.tested else 'false' }}
  {%- if rule.strict %}
    or (loss = 'none' and case when is_low then {{ rule.tested | lower }} else is_wide and is_firm end)
  {%- endif %}
{%- endmacro %}

{# The code of a pair that was tested, or null if it is only a note. #}
{% macro pair_code(sql, rule) -%}
  {%- set under = fairness_checks.under('adjusted_p', "cast('{}' as " ~ sql.double ~ ')') -%}
  case
    when is_firm and {{ under.format(rule.alpha) }} then case
      when not is_low then 'adverse_gap'
      when behind_as_reference then 'above_reference'
      else 'below_threshold'
    end
    when is_low and {{ under.format(rule.warn_alpha) }} then 'inconclusive'
  end
{%- endmacro %}

{# Each flagged pair with its code, and its `place` among the group's, worst first. Pairs that only warn are left out
   unless the test is `strict`. #}
{% macro flagged(sql, rule) %}
  {%- set carried = [
    'table_id', 'loss', 'together', 'attribute', 'stage', 'segment', 'title', 'group_key', 'group_name', 'behind_as_reference',
    'versus_key', 'versus', 'versus_x', 'versus_n', 'ratio', 'mirror', 'is_low', 'is_firm',
  ] %}
  {%- set kept = carried + ['x', 'n', 'y', 'm'] %}
  {%- set columns = kept | join(', ') %}
  {%- set level = [rule.alpha, rule.warn_alpha] | max if rule.strict and rule.tested else rule.alpha %}
  with
  {{ fairness_checks.pairs(sql, rule) }},
  suspects as ({{ fairness_checks.suspects(sql, rule, 'measured', kept, level) }}),
  {{ fairness_checks.significant(sql, 'confirmed', 'suspects', carried, level) }}
  {%- if rule.segmented %},
  {{ fairness_checks.pairs_together(sql, rule) }},
  suspects_together as (
    {{ fairness_checks.suspects(
      sql, rule, 'measured_together' if rule.adjusted else 'rivals_together', kept + ['family_id', 'excess', 'pair_variance'], level
    ) }}
  ),
  {{ fairness_checks.significant_together(sql, level) }}
  {%- endif %}
  select *,
    row_number() over (
      partition by table_id, group_key
      order by
        case code when 'adverse_gap' then 3 when 'inconclusive' then 2 else 1 end,
        case code when 'adverse_gap' then mirror when 'inconclusive' then adjusted_p else 0 end,
        ratio,
        case when code in ('adverse_gap', 'inconclusive') then 0 else cast(versus_x as {{ sql.double }}) / versus_n end desc,
        versus_key
    ) as place
  from (
    {%- for suffix in (['', '_together'] if rule.segmented else ['']) %}
    {{ 'union all' if not loop.first }}
    select {{ columns }}, adjusted_p, {{ fairness_checks.pair_code(sql, rule) }} as code from confirmed{{ suffix }}
    {%- if not rule.tested %}
    union all
    select {{ columns }}, null, 'below_threshold' from low_against_reference{{ suffix }}
    {%- elif rule.strict and rule.warn_alpha == 1 %}
    {#- An adjusted p stops at 1, and these warn all the same. #}
    union all
    select {{ columns }}, 1, 'inconclusive' from suspects{{ suffix }} where is_low
    {%- endif %}
    {%- endfor %}
  ) as every_kind
  where code is not null
{% endmacro %}

{# How a group's rate stands to that of `versus`, as parts of a sentence. #}
{% macro standing_to(sql, rule) %}
  {% set shown = fairness_checks.decimals(sql, fairness_checks.shown_ratio('ratio'), 3) %}
  {% if not rule.adverse %}{% do return([' selected at ', [shown], ' of the rate of ', ['versus']]) %}{% endif %}
  {% set times = [] %}
  {% for places in [1, 2] %}
    {% set rounded = fairness_checks.decimals(sql, '1 / greatest(ratio, 1e-8)', places) %}
    {% do times.append(fairness_checks.sentence(sql, [' at ', [rounded], ' times the rate of ', ['versus']])) %}
  {% endfor %}
  {% do return([
    ': ' ~ rule.harm,
    ["case when ratio = 0 then ' while the rate of ' || versus || ' is zero' when ratio <= 0.5 then {} else {} end".format(*times)],
  ]) %}
{% endmacro %}

{% macro pair_findings(sql, rule, split_by) -%}
  {%- set ratio = fairness_checks.shown_ratio('ratio') %}
  {%- set own, others = ('n - x', 'versus_n - versus_x') if rule.adverse else ('x', 'versus_x') %}
  {%- set gap = 'gets the favourable result at most half as often' if rule.adverse else 'gets the unfavourable result at least twice as often' %}
  {{ fairness_checks.table_finding(
    sql, "case when code = 'below_threshold' then 'fail' else 'warn' end", 'code',
    [['group_name']] + fairness_checks.standing_to(sql, rule) + [
      ["case when together then {} else ' (' end".format(fairness_checks.literal(sql, ' within ' ~ split_by ~ ' (pooled '))],
      [own], '/', ['n'], ' against ', [others], '/', ['versus_n'], ')',
    ] + ([', a ratio of ', [fairness_checks.decimals(sql, ratio, 3)]] if rule.adverse else []) + [
      ["case code
        when 'inconclusive' then ': low, but could be chance'
        when 'above_reference' then ': the reference is the group that is behind'
        when 'adverse_gap' then ': not below {0}, but it {1}'
          || case when versus_key = '' then ' as the others' else '' end
        else ', below {0}' end".format(rule.min_ratio, gap)], '.',
    ],
    group_name='group_name', versus='versus', selected='x', total='n', ratio=ratio,
    adjusted_p=fairness_checks.decimals(sql, 'adjusted_p', 6),
  ) }}
  from flagged
  {#- A group that is behind many is reported against the ten that it is furthest behind. #}
  where loss = 'none' and place <= case when code in ('below_threshold', 'above_reference') then 10 else 1 end
{%- endmacro %}
