{# The pairs of groups that count. In each, x of n is held against versus_x of versus_n, and tested against y of m at
   its `share` of alpha. Defines:

   paired                 every pair of the tables that add up the segments, and the others' pairs that the next two need.
   low_against_reference  each group of those others that is below `min_ratio` of its reference.
   low_pairs              their low pairs whose order survives one moved selection. #}
{% macro pairs(sql, min_ratio, alpha, segmented) %}
  {%- set own = [
    'table_id', 'family_id', 'loss', 'together', 'attribute', 'stage', 'segment', 'group_key', 'group_name', 'x', 'n',
    'is_reference', 'reference_mode', 'large_groups', 'sharing_tables', 'all_pairs', 'large_pairs',
  ] %}
  {%- set survives_a_move = 'cast(x + 1 as {0}) * m <= cast(y - 1 as {0}) * n'.format(sql.exact) %}
  contenders as {{ sql.once }} (
    select {{ own[:-2] | join(', ') }}, known_x, known_n,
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
      {#- An inner join in effect. Written this way, stale statistics cannot make PostgreSQL choose a nested loop. #}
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
