{# The rows that a test returns. #}

{# Text for people: strings are taken as they are, and a string in a list of its own is SQL. #}
{% macro sentence(sql, parts) -%}
  {%- for part in parts -%}
    {{ ' || ' if not loop.first }}
    {%- if part is string %}{{ fairness_checks.literal(sql, part) }}
    {%- else %}cast({{ part[0] }} as {{ sql.text }}){% endif %}
  {%- endfor %}
{%- endmacro %}

{# The select list of a finding. `status`, `code` and the values of `kwargs` are SQL. #}
{% macro finding(sql, status, code, message) -%}
  {%- set types = {
    'attribute': sql.text, 'stage': sql.text, 'segment': sql.text, 'group_name': sql.text, 'versus': sql.text,
    'selected': 'bigint', 'total': 'bigint', 'ratio': sql.double, 'adjusted_p': sql.double,
  } -%}
  select
    {{ status }} as status,
    {{ code }} as code,
    {{ fairness_checks.sentence(sql, message) }} as message
    {%- for name, type in types.items() %},
    cast({{ kwargs.get(name, 'null') }} as {{ type }}) as {{ name }}
    {%- endfor %}
{%- endmacro %}

{# A finding about a row that carries its table's attribute, stage, segment and title. #}
{% macro table_finding(sql, status, code, message) -%}
  {{ fairness_checks.finding(
    sql, status, code, [['title'], ': '] + message, attribute='attribute', stage='stage', segment='segment', **kwargs
  ) }}
{%- endmacro %}

{# Rounded down, past a float's own error, so that a ratio just under a threshold is not shown on it. #}
{% macro shown_ratio(ratio) -%}
  floor(1000 * {{ ratio }} + 1e-10) / 1000
{%- endmacro %}

{% macro decimals(sql, value, places) -%}
  round(cast({{ value }} as {{ sql.decimal }}), {{ places }})
{%- endmacro %}

{# The whole query, from `relations` that define `problems` and `findings`. Data that cannot be judged gets no verdict. #}
{% macro verdict(plan, relations, options) %}
{%- set query %}
with {{ relations }}
select * from problems
union all
select * from findings
where {{ "status in ('fail', 'warn')" if options.strict else "status = 'fail'" }}
  and not exists (select 1 from problems)
{% endset %}
{{- fairness_checks.conclude(plan.scan, query) }}
{% endmacro %}
