{# The segments judged together, as `within` does: by the Mantel-Haenszel ratio and the one-sided
   Cochran-Mantel-Haenszel test. An exact test replaces that where the variance is under 100. #}

{# Defines:

   layers                          each pair's counts in the segments that hold both, and how often they repeat.
   rivals_together                 each group against its reference and, if that ratio is lower, the leader.
   measured_together               and
   low_against_reference_together  as in `pairs`. #}
{% macro pairs_together(sql, rule) %}
  {%- set whole = "case when reference_mode = 'overall' then (n * own{0} + m * others{0}) / (n + m) else others{0} end" %}
  {%- set ratio = (whole.format('_harm'), 'own_harm') if rule.adverse else ('own', whole.format('')) %}
  {%- set mirror = ('own', 'others') if rule.adverse else ('others_harm', 'own_harm') %}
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
      case when pair_variance > 0 or (x = n and y = m) then {{ '{} / nullif({}, 0)'.format(*ratio) }} end as ratio,
      {{ '{} / nullif({}, 0)'.format(*mirror) }} as mirror
    from (
      select paired.*, own, others, own_harm, others_harm, pair_variance
      from (select * from paired where together) as paired
      full join (
        select family_id, group_key, versus_key,
          sum(repeats * x * m / (n + m)) as own,
          sum(repeats * y * n / (n + m)) as others,
          sum(repeats * (n - x) * m / (n + m)) as own_harm,
          sum(repeats * (m - y) * n / (n + m)) as others_harm,
          sum(repeats * layer_variance) as pair_variance
        from layers
        group by family_id, group_key, versus_key
      ) as summed on {{ fairness_checks.same_pair('paired', 'summed') }}
    ) as joined
    where coalesce(together and own >= 0, false)
  ),
  {#- Sums of fractions are not exact, so a ratio or a deficit within their error is on the line. #}
  measured_together as (
    select *,
      ratio < cast('{{ rule.min_ratio }}' as {{ sql.double }}) * (1 - 1e-13) as is_low,
      mirror <= 0.5 * (1 + 1e-13) as is_wide,
      excess <= -1 + 1e-10 * others as is_firm
    from weighed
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
      from measured_together
    ) as against_reference
  ),
  rivals_together as (
    select *
    from (
      select *, row_number() over (partition by table_id, group_key order by ratio nulls last, to_reference desc) as place
      from led
      where to_reference or to_leader
    ) as either
    where place = 1 or to_reference
  ),
  low_against_reference_together as (select * from rivals_together where is_low and place = 1)
{% endmacro %}

{% macro same_pair(one, other) -%}
  {%- for key in ['family_id', 'group_key', 'versus_key'] -%}
    {{ ' and ' if not loop.first }}{{ one }}.{{ key }} = {{ other }}.{{ key }}
  {%- endfor %}
{%- endmacro %}

{# The normal distribution's tail beyond z, to ten digits: by its series near the middle, and by Laplace's continued
   fraction further out. #}
{% macro normal_tail(z) -%}
  {%- set density = 'exp(greatest(-{0} * {0} / 2, -600)) / 2.5066282746310002'.format(z) -%}
  case
    when {{ z }} < 2.5 then 0.5 - {{ density }} * {{ z }}
      {% for k in range(3, 47, 2) %}* (1 + {{ z }} * {{ z }} / {{ k }} {% endfor %}{{ ')' * 22 }}
    else {{ density }} {% for k in range(1, 25) %}/ ({{ z }} + {{ k }} {% endfor %}/ ({{ z }} + 4){{ ')' * 24 }}
  end
{%- endmacro %}

{# Defines `confirmed_together`: the rows of `suspects_together` with p < share, and their `adjusted_p`.

   The exact p is the chance that the segments' hypergeometric counts add up to no more than was seen. Their
   characteristic functions multiply, and 128 frequencies invert the product for any surplus under 256. #}
{% macro significant_together(sql, alpha) %}
  {%- set pair = 'family_id, group_key, versus_key' %}
  {#- Most pairs need no sum. The tail is over a tenth of exp(-z * z), and under Bernstein's bound. #}
  screened_together as {{ sql.once }} (
    select *,
      (-excess - 0.5) / sqrt(pair_variance) as z,
      excess * excess / (2 * pair_variance - excess * 2 / 3) > 16 - ln(share) as beyond_doubt
    from suspects_together
    where excess * excess > pair_variance * -ln(10 * share)
  ),
  exact_layers as {{ sql.once }} (
    select *, greatest(-least(a, d), floor(mean - a - reach)) as first_shift, least(b, c, ceil(mean - a + reach)) as last_shift
    from (
      select layers.family_id, layers.group_key, layers.versus_key, repeats,
        layers.x as a, layers.n - layers.x as b, layers.y as c, layers.m - layers.y as d,
        layers.n * (layers.x + layers.y) / (layers.n + layers.m) as mean,
        9 * sqrt(layer_variance) + 15 as reach,
        pair_variance
      from layers
      full join (select * from screened_together where pair_variance < 100 and not beyond_doubt) as few
        on {{ fairness_checks.same_pair('layers', 'few') }}
    ) as joined
    where coalesce(pair_variance > 0 and least(a + c, b + d) > 0, false)
  ),
  {#- Many segments and pairs have the same counts, which are transformed once. #}
  exact_counts as (select distinct a, b, c, d, first_shift, last_shift from exact_layers),
  exact_logs as {{ sql.once }} (
    select a, b, c, d, shift,
      {{ fairness_checks.log_factorials(['a + shift', 'b - shift', 'c - shift', 'd + shift']) }} as log_shifted
    from (
      select *, first_shift + step as shift
      from ({{ sql.steps.format(rows='exact_counts', last='cast(last_shift - first_shift as integer)') }}) as stepped
    ) as shifted
  ),
  exact_terms as {{ sql.once }} (
    {#- BigQuery cannot partition by a float. #}
    select a, b, c, d, shift, exp(greatest(min(log_shifted) over (
      partition by cast(a as bigint), cast(b as bigint), cast(c as bigint), cast(d as bigint)
    ) - log_shifted, -200)) as weight
    from exact_logs
  ),
  exact_waves as {{ sql.once }} (
    select a, b, c, d, frequency,
      sum(weight * cos(frequency * shift)) / sum(weight) as cosine,
      sum(weight * sin(frequency * shift)) / sum(weight) as sine
    from (
      select *, (cast(step as {{ sql.double }}) + 0.5) * 3.141592653589793 / 128 as frequency
      from ({{ sql.steps.format(rows='exact_terms', last=127) }}) as stepped
    ) as turned
    group by a, b, c, d, frequency
  ),
  exact_together as (
    select {{ pair }}, 0.5 - sum(height * sin(angle - frequency / 2) / sin(frequency / 2)) / 256 as exact_p
    from (
      select {{ pair }}, frequency,
        exp(greatest(sum(repeats * ln(greatest(cosine * cosine + sine * sine, 1e-200))) / 2, -200)) as height,
        sum(repeats * atan2(sine, cosine)) as angle
      from exact_layers full join exact_waves using (a, b, c, d)
      group by {{ pair }}, frequency
    ) as multiplied
    group by {{ pair }}
  ),
  confirmed_together as (
    select *, p / share * {{ alpha }} as adjusted_p
    from (
      select screened_together.*,
        case
          when beyond_doubt then 0
          when pair_variance < 100 then greatest(exact_p, 0)
          else {{ fairness_checks.normal_tail('z') }}
        end as p
      from screened_together
      full join exact_together on {{ fairness_checks.same_pair('screened_together', 'exact_together') }}
    ) as tested
    where coalesce({{ fairness_checks.under('p', 'share') }}, false)
  )
{% endmacro %}
