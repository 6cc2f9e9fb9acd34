{# Defines `labelled`: `counted`, with four more columns for each label. Each value is cleaned once, however many
   cells it is in.

   key     equal for all spellings of the label.
   name    its commonest spelling.
   quoted  the value as an error may show it.
   kind    'unfoldable', 'unknown', 'identifier', 'suspect' or 'plain'. #}
{% macro labelled(scan, margins) %}
  {%- set sql = scan.sql %}
  {%- if scan.texts %}
  spelled as {{ sql.once }} (
    select raw_name, raw_text, people, {{ fairness_checks.spelling(sql, 'shortened') }} as spelling
    from (
      {%- for raw, type in scan.texts.items() %}
      {%- set is_timestamp = type.startswith(('timestamp', 'datetime')) %}
      {{ 'union all ' if not loop.first }}select '{{ raw }}' as raw_name, raw_text, people,
        {{ fairness_checks.replace_all(sql, 'raw_text', ' 00:00:00([.]0+|[+]00)?$', '') if is_timestamp else 'raw_text' }} as shortened
      from (
        select {{ fairness_checks.as_text(sql, raw) }} as raw_text,
          sum(case when margin = {{ fairness_checks.margin_with(margins, [raw]) }} then people else 0 end) as people
        from counted
        group by 1
      ) as summed
      {%- endfor %}
    ) as distinct_values
  ),
  keyed as {{ sql.once }} (
    select *,
      {{ fairness_checks.label_key(sql, 'spelling') }} as label_key,
      sum(people) over (partition by raw_name, spelling) as uses
    from spelled
  ),
  bared as {{ sql.once }} (
    select *, {{ fairness_checks.without_bracket(sql, 'unaccented') }} as bare
    from (select *, {{ fairness_checks.without_accents('label_key') }} as unaccented from keyed) as plain
  ),
  dictionary as {{ sql.once }} (
    select raw_name, raw_text, label_key,
      first_value(spelling) over (
        partition by raw_name, label_key order by lower(spelling) in ('f', 'm'), uses desc, spelling
      ) as label_name,
      {{ fairness_checks.quoted(sql, 'spelling', 'uses') }} as label_quoted,
      case
        {%- if fairness_checks.unfoldable(sql) %}
        when {{ fairness_checks.matches(sql, 'spelling', '.*' ~ fairness_checks.unfoldable(sql) ~ '.*') }} then 'unfoldable'
        {%- endif %}
        when {{ fairness_checks.means(sql, 'label_key', 'missing') }}
          or {{ fairness_checks.is_no_answer(sql, ['bare', 'after_dash']) }} then 'unknown'
        when label_key = 'u' {%- for sex in ['female', 'male'] %}
          and max(case when label_key = '{{ sex }}' then 1 end) over (partition by raw_name) = 1
        {%- endfor %} then 'unknown'
        when {{ fairness_checks.is_identifier(sql, 'spelling') }} then 'identifier'
        when {{ fairness_checks.is_suspect(sql, 'unaccented') }} then 'suspect'
        else 'plain'
      end as label_kind
    from (select *, {{ fairness_checks.replace_all(sql, 'bare', '^.* - ', '') }} as after_dash from bared) as readings
  ),
  {%- endif %}
  labelled as (
    select *
    from counted
    {%- for raw in scan.texts %}
    full join (
      select raw_text as {{ raw }}_text
        {%- for field in ['key', 'name', 'quoted', 'kind'] %}, label_{{ field }} as {{ raw }}_{{ field }}{% endfor %}
      from dictionary
      where raw_name = '{{ raw }}'
    ) as {{ raw }}_labels on {{ raw }}_text = {{ fairness_checks.as_text(sql, raw) }}
    {%- endfor %}
  )
{% endmacro %}

{% macro as_text(sql, raw) -%}
  coalesce(cast({{ raw }} as {{ sql.text }}), '')
{%- endmacro %}
