{# The pairs of groups to compare, and the findings about them. #}

{# In each pair, x of n is held against versus_x of versus_n, and tested against y of m at its `share` of alpha.
   Defines:

   paired                 every pair of the tables that add up the segments, and the others' pairs that the next two need.
   low_against_reference  each group of those others that is below `min_ratio` of its reference.
   low_pairs              their low pairs whose order survives one moved selection. #}
{% macro pairs(sql, min_ratio, alpha, segmented) %}
  {%- set line = [
    'table_id', 'family_id', 'loss', 'together', 'attribute', 'stage', 'segment', 'group_key', 'group_name', 'x', 'n',
    'is_reference', 'reference_mode', 'large_groups', 'sharing_tables',
  ] %}
  {%- set own = line + ['all_pairs', 'large_pairs'] %}
  {%- set survives_a_move = 'cast(x + 1 as {0}) * m <= cast(y - 1 as {0}) * n'.format(sql.exact) %}
  contenders as {{ sql.once }} (
    select {{ line | join(', ') }}, known_x, known_n,
      case reference_mode
        when 'overall' then known_groups
        when 'named' then 2 * (known_groups - 1)
        else known_groups * (known_groups - 1)
      end as all_pairs,
      case reference_mode
        when 'overall' then large_beside_rest
        when 'named' then case when reference_n >= 30 then 2 * (large_groups - 1) else 0 end
        else large_groups * (large_groups - 1)
      end as large_pairs
    from all_lines
    {#- More groups than this are a problem, and too many to pair. #}
    where known and judgeable and known_groups <= 2000
  ),
  paired as {{ sql.once }} (
    select *,
      reference_mode = 'named' and is_reference as behind_as_reference,
      cast('{{ alpha }}' as {{ sql.double }}) / sharing_tables
      {#- The segments take half of alpha, and the tables that add them up the other half. #}
      {%- if segmented %} / case when loss = 'blank' then 1 else 2 end{% endif %} * case
        when large_pairs in (0, all_pairs) then 1 / cast(all_pairs as {{ sql.double }})
        when n >= 30 and m >= 30 then 0.9 / cast(large_pairs as {{ sql.double }})
        else 0.1 / cast(all_pairs - large_pairs as {{ sql.double }})
      end as share
    from (
      select low.{{ own | join(', low.') }}, high.is_reference as to_reference,
        high.group_key as versus_key, high.group_name as versus, high.x as versus_x, high.n as versus_n, high.x as y, high.n as m
      from contenders as low
      full join contenders as high on high.table_id = low.table_id
      where coalesce(
        (low.reference_mode = 'highest' or low.is_reference or high.is_reference)
          and (low.together or {{ fairness_checks.below(sql, 'low.x', 'low.n', min_ratio, 'high.x', 'high.n') }}),
        false
      )
      union all
      {#- The ratio is to the whole, but the test is against the rest. #}
      select {{ own | join(', ') }}, true, '', 'all known rows', known_x, known_n, known_x - x, known_n - n
      from contenders
      where reference_mode = 'overall'
        and (together or {{ fairness_checks.below(sql, 'x', 'n', min_ratio, 'known_x', 'known_n') }})
    ) as both_kinds
    where together or to_reference or {{ survives_a_move }}
  ),
  low_ratios as (
    select *, cast(x as {{ sql.double }}) * versus_n / nullif(cast(versus_x as {{ sql.double }}) * n, 0) as ratio
    from paired
    where not together
  ),
  low_against_reference as (select * from low_ratios where to_reference),
  low_pairs as (select * from low_ratios where {{ survives_a_move }})
{% endmacro %}

{# Each low pair with its code, and its `place` among the group's, worst first. A pair that could be chance only
   warns, so it is left out unless the test is `strict`. #}
{% macro flagged(sql, min_ratio, alpha, tested, segmented, strict) %}
  {%- set carried = [
    'table_id', 'loss', 'together', 'attribute', 'stage', 'segment', 'group_key', 'group_name', 'behind_as_reference',
    'versus_key', 'versus', 'versus_x', 'versus_n', 'ratio',
  ] %}
  {%- set columns = (carried + ['x', 'n']) | join(', ') %}
  with
  {{ fairness_checks.pairs(sql, min_ratio, alpha, segmented) }}
  {%- if tested %},
  {{ fairness_checks.significant(sql, 'confirmed', 'low_pairs', carried, alpha) }}
  {%- endif %}
  {%- if segmented %},
  {{ fairness_checks.pairs_together(sql, min_ratio) }}
  {%- endif %}
  {%- if tested and segmented %},
  {{ fairness_checks.significant_together(sql, alpha) }}
  {%- endif %}
  select *,
    row_number() over (
      partition by table_id, group_key
      order by code = 'inconclusive', ratio, cast(versus_x as {{ sql.double }}) / versus_n desc, versus
    ) as place
  from (
    {%- for suffix in (['', '_together'] if segmented else ['']) %}
    {{ 'union all' if not loop.first }}
    {%- if tested %}
    select {{ columns }}, adjusted_p,
      case when behind_as_reference then 'above_reference' else 'below_threshold' end as code
    from confirmed{{ suffix }}
    {%- endif %}
    {{ 'union all' if tested and strict }}
    {%- if strict or not tested %}
    select {{ columns }}, cast(null as {{ sql.double }}) as adjusted_p,
      '{{ 'inconclusive' if tested else 'below_threshold' }}' as code
    from low_against_reference{{ suffix }}
    {%- endif %}
    {%- endfor %}
  ) as both_kinds
{% endmacro %}

{% macro pair_findings(sql, min_ratio, split_by) -%}
  {%- set ratio = fairness_checks.shown_ratio('ratio') %}
  {{ fairness_checks.table_finding(
    sql, "case when code = 'below_threshold' then 'fail' else 'warn' end", 'code',
    [
      ['group_name'], ' selected at ', [fairness_checks.decimals(sql, ratio, 3)], ' of the rate of ', ['versus'],
      ["case when together then {} else ' (' end".format(fairness_checks.literal(sql, ' within ' ~ split_by ~ ' (pooled '))],
      ['x'], '/', ['n'], ' against ', ['versus_x'], '/', ['versus_n'], ')',
      ["case code
        when 'inconclusive' then ': low, but could be chance'
        when 'above_reference' then ': the reference is the group that is behind'
        else ', below " ~ min_ratio ~ "' end"], '.',
    ],
    group_name='group_name', versus='versus', selected='x', total='n', ratio=ratio,
    adjusted_p=fairness_checks.decimals(sql, 'adjusted_p', 6),
  ) }}
  from flagged
  {#- A group that is behind many is reported against the ten that it is furthest behind. #}
  where loss = 'none' and place <= case when code = 'inconclusive' then 1 else 10 end
{%- endmacro %}
