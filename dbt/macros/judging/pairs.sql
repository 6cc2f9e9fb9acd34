{# The pairs of groups to compare. #}

{# A pair's share of alpha. #}
{% macro share(sql, rule) -%}
  cast('{{ rule.alpha }}' as {{ sql.double }})
  {%- if not rule.adjusted %} / 2
  {%- else %} / sharing_tables
    {#- The segments take half of alpha, and the tables that add them up the other half. #}
    {%- if rule.segmented %} / case when loss = 'blank' then 1 else 2 end{% endif %} * case
      when large_pairs in (0, all_pairs) then 1 / cast(all_pairs as {{ sql.double }})
      when n >= 30 and m >= 30 then 0.9 / cast(large_pairs as {{ sql.double }})
      else 0.1 / cast(all_pairs - large_pairs as {{ sql.double }})
    end
  {%- endif %}
{%- endmacro %}

{# In each pair, x of n is held against versus_x of versus_n, and tested against y of m at its `share` of alpha.
   Defines:

   paired                 every pair of the tables that add up the segments, and the others' pairs that may be flagged.
   measured               those others, with their `ratio` and the `mirror` ratio of the opposite result. A pair `is_low`
                          below `min_ratio`, `is_wide` if the mirror is a half or less, and `is_firm` if its order
                          survives one moved selection.
   low_against_reference  each group of those that is below `min_ratio` of its reference. #}
{% macro pairs(sql, rule) %}
  {%- set line = [
    'table_id', 'family_id', 'loss', 'together', 'attribute', 'stage', 'segment', 'title', 'group_key', 'group_name', 'x', 'n',
    'is_reference', 'reference_mode', 'large_groups', 'sharing_tables',
  ] %}
  {%- set own = line + ['all_pairs', 'large_pairs'] %}
  {%- set counts = ['x', 'n', 'versus_x', 'versus_n'] %}
  {%- set is_low = fairness_checks.ratio_below(sql, counts, rule.adverse, rule.min_ratio) %}
  {%- set is_wide = fairness_checks.ratio_below(sql, ['x', 'n', 'y', 'm'], not rule.adverse, 0.5, '<=') %}
  {%- set is_firm = 'cast(x + 1 as {0}) * m <= cast(y - 1 as {0}) * n'.format(sql.exact) %}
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
      {{ fairness_checks.share(sql, rule) }} as share
    from (
      select low.{{ own | join(', low.') }}, high.is_reference as to_reference,
        high.group_key as versus_key, high.group_name as versus, high.x as versus_x, high.n as versus_n, high.x as y, high.n as m
      from contenders as low
      full join contenders as high on high.table_id = low.table_id
      where coalesce(
        (low.reference_mode = 'highest' or low.is_reference or high.is_reference)
          {{- ' and (low.together or high.is_reference)' if not rule.adjusted }},
        false
      )
      union all
      {#- The ratio is to the whole, but the test is against the rest. #}
      select {{ own | join(', ') }}, true, '', 'all known rows', known_x, known_n, known_x - x, known_n - n
      from contenders
      where reference_mode = 'overall'
    ) as both_kinds
    where coalesce(together or {{ is_low }}{% if rule.strict %} or ({{ is_wide }} and {{ is_firm }}){% endif %}, false)
  ),
  measured as (
    select *,
      {{ fairness_checks.ratio(sql, counts, rule.adverse) }} as ratio,
      {{ fairness_checks.ratio(sql, ['x', 'n', 'y', 'm'], not rule.adverse) }} as mirror,
      {{ is_low }} as is_low,
      {{ is_wide }} as is_wide,
      {{ is_firm }} as is_firm
    from paired
    where not together
  ),
  low_against_reference as (select * from measured where is_low and to_reference)
{% endmacro %}
