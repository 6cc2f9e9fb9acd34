{# Why the data cannot be judged. Where the Python library raises an error, a test returns a row of `problems`. #}

{% macro problems(plan) %}
  {%- set open_lists = (plan.filters + plan.steps) | selectattr('is_open') | list %}
  {%- set part_problems = fairness_checks.part_problems(plan) %}
  {{ fairness_checks.column_values(plan) }},
  {{ fairness_checks.sums(plan.sql) }},
  {%- if open_lists %}
  {{ fairness_checks.near_spellings(plan.sql, open_lists) }},
  {%- endif %}
  problems as {{ plan.sql.once }} (
    {{ fairness_checks.finding(plan.sql, "'error'", 'code', [['message']]) }}
    from (
      select distinct code, message
      from (
        {{ fairness_checks.reported(plan.sql, fairness_checks.row_problems(plan), 'cells where margin = 1') }}
        {%- if part_problems %}
        union all
        {{ fairness_checks.reported(plan.sql, part_problems, 'cells') }}
        {%- endif %}
        union all
        {{ fairness_checks.reported(
          plan.sql, fairness_checks.column_problems(plan), 'column_values where label_key is not null group by column_number'
        ) }}
        union all
        {{ fairness_checks.sum_problems(plan.sql) }}
        {%- if open_lists %}
        union all
        {{ fairness_checks.near_problems(plan.sql) }}
        {%- endif %}
      ) as every_kind
    ) as each_once
  )
{% endmacro %}

{# The code and message of each problem that holds. A problem is a code, a test on aggregates of `source`, and a
   sentence. #}
{% macro reported(sql, found, source) %}
  {%- set codes, columns = [], [] %}
  {%- for code, _, _ in found %}
    {%- do codes.append(fairness_checks.literal(sql, code)) %}
    {%- do columns.append('message_' ~ loop.index0) %}
  {%- endfor %}
      select code, message
      from (
        select {{ fairness_checks.at_step(codes) }} as code, {{ fairness_checks.at_step(columns) }} as message
        from (
          with messages as (
            select
              {%- for _, test, message in found %}
              case when {{ test }} then {{ fairness_checks.sentence(sql, message) }} end as {{ columns[loop.index0] }}
              {{- ',' if not loop.last }}
              {%- endfor %}
            from {{ source }}
          )
          {{ sql.steps.format(rows='messages', last=found | length - 1) }}
        ) as stepped
      ) as listed
      where message is not null
{%- endmacro %}
