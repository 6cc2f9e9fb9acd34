{# Fisher's exact test, as sums of hypergeometric terms. It reads rows with the counts
   x of n and y of m, and a `share` of alpha to hold the p-value against. #}

{# PostgreSQL 15 and Spark have no lgamma. From 10 up, Stirling's series is good to 1e-12. #}
{% macro log_factorial(k) -%}
  {%- set square = k ~ ' * ' ~ k -%}
  case when {{ k }} < 10 then ln(case {{ k }}
    when 2 then 2 when 3 then 6 when 4 then 24 when 5 then 120 when 6 then 720
    when 7 then 5040 when 8 then 40320 when 9 then 362880 else {{ k }} * 0 + 1 end)
  else ({{ k }} + 0.5) * ln({{ k }}) - {{ k }} + 0.9189385332046727
    + (1 - (1 - (1 - 0.75 / ({{ square }})) / (3.5 * {{ square }})) / (30 * {{ square }})) / (12 * {{ k }})
  end
{%- endmacro %}

{% macro log_factorials(counts) -%}
  ({% for k in counts %}{{ ' + ' if not loop.first }}{{ fairness_checks.log_factorial('(' ~ k ~ ')') }}{% endfor %})
{%- endmacro %}

{# A p-value that is exactly on its limit is not under it, whichever way it was rounded. #}
{% macro under(p, limit) -%}
  {{ p }} < {{ limit }} * (1 - 1e-9)
{%- endmacro %}

{# Defines `name`: the rows of `source` with p < share, with their `columns` and an `adjusted_p` to hold against alpha.
   The one-sided test is for x/n below y/m. #}
{% macro significant(sql, name, source, columns, alpha, two_sided=false) %}
  {%- set carried = (columns + ['x', 'n', 'y', 'm', 'share']) | join(', ') %}
  {#- p is at least exp(-X) / ((n + 1)(m + 1)), where X is Pearson's chi-square. That clears most rows cheaply. #}
  {{ name }}_counts as {{ sql.once }} (
    select *
    from (
      select {{ carried }},
        cast(x as {{ sql.double }}) as a, cast(n - x as {{ sql.double }}) as b,
        cast(y as {{ sql.double }}) as c, cast(m - y as {{ sql.double }}) as d
      from {{ source }}
    ) as four_cells
    where (a + b + c + d) * (a * d - b * c) * (a * d - b * c)
      >= (a + b) * (c + d) * (a + c) * (b + d) * -ln(share * (a + b + 1) * (c + d + 1))
  ),
  {{ name }}_observed as {{ sql.once }} (
    select *,
      {{ fairness_checks.log_factorials(['a + b', 'c + d', 'a + c', 'b + d']) }}
        - {{ fairness_checks.log_factorials(['a + b + c + d']) }} as log_margins,
      {{ fairness_checks.log_factorials(['a', 'b', 'c', 'd']) }} as log_cells,
      (a + b) * (a + c) / (a + b + c + d) as mean,
      12 * sqrt((a + b) * (c + d) * (a + c) * (b + d) / power(a + b + c + d, 3)) + 30 as reach
    from {{ name }}_counts
  ),
  {#- The observed table's own term settles most rows: p is at least that, and at most that times the
      number of terms. The rest are summed over the shifts of x whose terms are not negligible. #}
  {{ name }}_screened as {{ sql.once }} (
    select *,
      log_margins - log_cells + ln(a + b + 1) < ln(share) - 16 as beyond_doubt,
      {%- if two_sided %}
      greatest(-least(a, d), floor(least(mean - a, 0) - reach)) as first_shift,
      least(b, c, ceil(greatest(mean - a, 0) + reach)) as last_shift
      {%- else %}
      {#- Each term is at most ad / ((b + 1)(c + 1)) of the one before. #}
      -least(a, d, ceil(reach), ceil(30 / ln((b + 1) * (c + 1) / greatest(a * d, 0.5)))) as first_shift,
      0 as last_shift
      {%- endif %}
    from {{ name }}_observed
    where log_margins - log_cells < ln(share) + 1e-9
  ),
  {{ name }}_terms as {{ sql.once }} (
    select {{ carried }}, beyond_doubt, log_margins, log_cells,
      {{ fairness_checks.log_factorials(['a + shift', 'b - shift', 'c - shift', 'd + shift']) }} as log_shifted
    from (
      select *, first_shift + step as shift
      from ({{ sql.steps.format(
        rows=name ~ '_screened',
        last='cast(case when beyond_doubt then 0 else last_shift - first_shift end as integer)',
      ) }}) as stepped
    ) as shifted
  ),
  {{ name }} as {{ sql.once }} (
    select {{ carried }}, p / share * {{ alpha }} as adjusted_p
    from (
      select {{ carried }},
        sum(case
          when beyond_doubt or log_shifted < log_cells - 1e-7 then 0
          else exp(greatest(log_margins - log_shifted, -700))
        end) as p
      from {{ name }}_terms
      group by {{ carried }}
    ) as summed
    where {{ fairness_checks.under('p', 'share') }}
  )
{% endmacro %}
