{# The segments judged together, by the Mantel-Haenszel ratio, as `within` does. Defines:

   layers                          each pair's counts in the segments that hold both, and how often they repeat.
   low_against_reference_together  and
   low_pairs_together              as in `pairs`. #}
{% macro pairs_together(sql, min_ratio) %}
  strata as {{ sql.once }} (
    select table_id, family_id, group_key, is_reference, reference_mode,
      {%- for count in ['x', 'n', 'known_x', 'known_n'] %}
      cast({{ count }} as {{ sql.double }}) as {{ count }}{{ ',' if not loop.last }}
      {%- endfor %}
    from all_lines
    where known and not together and known_groups between 2 and 2000
  ),
  layers as {{ sql.once }} (
    select family_id, group_key, versus_key, x, n, y, m, count(*) as repeats,
      n * m * (x + y) * (n + m - x - y) / ((n + m) * (n + m) * (n + m - 1)) as layer_variance
    from (
      select low.family_id, low.group_key, high.group_key as versus_key, low.x, low.n, high.x as y, high.n as m
      from strata as low
      {#- An inner join in effect. Written this way, stale statistics cannot make PostgreSQL choose a nested loop. #}
      full join strata as high on high.table_id = low.table_id
      where coalesce(
        low.group_key <> high.group_key and (low.reference_mode = 'highest' or low.is_reference or high.is_reference), false
      )
      union all
      select family_id, group_key, '', x, n, known_x - x, known_n - n
      from strata
      where reference_mode = 'overall'
    ) as both_kinds
    group by family_id, group_key, versus_key, x, n, y, m
  ),
  weighed as {{ sql.once }} (
    select *,
      own - others as excess,
      case when pair_variance > 0 or (x = n and y = m) then own / nullif(
        case when reference_mode = 'overall' then (n * own + m * others) / (n + m) else others end, 0
      ) end as ratio
    from (
      select paired.*, own, others, pair_variance
      from (select * from paired where together) as paired
      full join (
        select family_id, group_key, versus_key,
          sum(repeats * x * m / (n + m)) as own,
          sum(repeats * y * n / (n + m)) as others,
          sum(repeats * layer_variance) as pair_variance
        from layers
        group by family_id, group_key, versus_key
      ) as summed on {{ fairness_checks.same_pair('paired', 'summed') }}
    ) as joined
    where coalesce(together and own >= 0, false)
  ),
  {#- Another group than the pooled leader may lead among comparable people. The lower of the two ratios counts. #}
  led as (
    select *,
      reference_mode = 'highest' and versus_lead >= 1 and versus_key = first_value(versus_key) over (
        partition by table_id order by case when m >= 30 or large_groups < 2 then versus_lead else -1 end desc, m desc, versus_key
      ) as to_leader
    from (
      select *,
        max(case
          when to_reference then 1
          when is_reference and ratio >= 0 then 1 / greatest(ratio, 1e-300)
          else -1
        end) over (partition by table_id, versus_key) as versus_lead
      from weighed
    ) as against_reference
  ),
  {#- Sums of fractions are not exact, so a ratio or a deficit within their error is on the line. #}
  {%- set is_low = "ratio < cast('{}' as {}) * (1 - 1e-13)".format(min_ratio, sql.double) %}
  low_against_reference_together as (
    select *
    from (
      select *, row_number() over (partition by table_id, group_key order by ratio, to_reference desc) as place
      from led
      where (to_reference or to_leader) and {{ is_low }}
    ) as either
    where place = 1
  ),
  low_pairs_together as (select * from weighed where {{ is_low }} and excess <= -1 + 1e-10 * others)
{% endmacro %}

{% macro same_pair(one, other) -%}
  {%- for key in ['family_id', 'group_key', 'versus_key'] -%}
    {{ ' and ' if not loop.first }}{{ one }}.{{ key }} = {{ other }}.{{ key }}
  {%- endfor %}
{%- endmacro %}
