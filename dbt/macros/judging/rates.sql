{# Two rates, held against each other. #}

{# Whether x/n < threshold * y/m, in whole numbers, with the threshold as it was typed. #}
{% macro below(sql, x, n, threshold, y, m, operator='<') -%}
  {%- set digits, _, exponent = (threshold | string).partition('e') %}
  {%- set places = digits.partition('.')[2] | length - (exponent or 0) | int -%}
  cast({{ x }} as {{ sql.exact }}) * ({{ m }}) * {{ 10 ** places }}
    {{ operator }} cast({{ y }} as {{ sql.exact }}) * ({{ n }}) * {{ digits.replace('.', '') | int }}
{%- endmacro %}

{# For `counts` of x selected of n against y of m, the two rates whose ratio is judged. Where the decision is
   `adverse`, that is the second group's rate of harm over the first's. #}
{% macro compared_rates(counts, adverse) %}
  {% set x, n, y, m = counts %}
  {% do return(['{} - {}'.format(m, y), m, '{} - {}'.format(n, x), n] if adverse else counts) %}
{% endmacro %}

{% macro ratio(sql, counts, adverse) -%}
  {%- set x, n, y, m = fairness_checks.compared_rates(counts, adverse) -%}
  cast({{ x }} as {{ sql.double }}) * {{ m }} / nullif(cast({{ y }} as {{ sql.double }}) * {{ n }}, 0)
{%- endmacro %}

{% macro ratio_below(sql, counts, adverse, threshold, operator='<') -%}
  {%- set x, n, y, m = fairness_checks.compared_rates(counts, adverse) -%}
  {{ fairness_checks.below(sql, x, n, threshold, y, m, operator) }}
{%- endmacro %}
