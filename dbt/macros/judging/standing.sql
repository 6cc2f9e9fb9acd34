{# Defines `all_lines`: each line of `tallies`, beside the figures of its table and its reference group.
   `standing` holds those of the ordinary tables. #}

{% macro per_table(value, test='true', aggregate='sum') -%}
  coalesce({{ aggregate }}(case when {{ test }} then {{ value }} end) over (partition by table_id), 0)
{%- endmacro %}

{# `reference` is highest, overall, a group's label, or a mapping from attribute to one of those. #}
{% macro references(plan, reference) %}
  {% set names = plan.attributes | map(attribute='attribute') | list %}
  {% for name in (reference if reference is mapping else []) if name not in names %}
    {% do fairness_checks.refuse('`reference` names {!r}, but the test judges {}.'.format(name, names | join(', '))) %}
  {% endfor %}
  {% set chosen = [] %}
  {% for name in names %}
    {% set asked = fairness_checks.name_of('`reference`', reference.get(name, 'highest') if reference is mapping else reference) %}
    {% do chosen.append({
      'mode': "'{}'".format(asked if asked in ['highest', 'overall'] else 'named'),
      'key': fairness_checks.key_of(plan.sql, asked),
    }) %}
  {% endfor %}
  {% do return(chosen) %}
{% endmacro %}

{% macro sized() %}
  sized as (
    select *,
      row_number() over (partition by table_id order by group_key) = 1 as heads_table,
      {%- for count in ['x', 'n', 'lost'] %}
      cast({{ fairness_checks.per_table(count, 'known') }} as bigint) as known_{{ count }},
      cast({{ fairness_checks.per_table(count, 'not known') }} as bigint) as unknown_{{ count }},
      {%- endfor %}
      {{ fairness_checks.per_table('1', 'known') }} as known_groups,
      {{ fairness_checks.per_table('1', 'known and n >= 30') }} as large_groups
    from (select *, group_key is not null and n > 0 as known from tallies) as marked
  )
{% endmacro %}

{% macro standing(plan, reference='highest', allow_all_selected=true) %}
  {{ fairness_checks.run_once(plan.scan, 'all_lines', fairness_checks.all_lines(plan, reference, allow_all_selected)) }},
  standing as (select * from all_lines where loss = 'none' and not together)
{% endmacro %}

{% macro all_lines(plan, reference, allow_all_selected) %}
  {%- set sql = plan.sql %}
  {%- set references = fairness_checks.references(plan, reference) %}
  {%- set is_full = 'false' if allow_all_selected else 'known_x = known_n' %}
  with
  {{ fairness_checks.sized() }},
  ranked as (
    select *,
      {%- for field in ['mode', 'key'] %}
      case attribute_number {% for asked in references %}when {{ loop.index }} then {{ asked[field] }} {% endfor -%}
      end as reference_{{ field }},
      {%- endfor %}
      row_number() over (
        partition by table_id
        order by
          case when known and (n >= 30 or large_groups < 2) then cast(x as {{ sql.double }}) / n else -1 end desc,
          n desc, group_key
      ) as place
    from sized
  ),
  referenced as (
    select *,
      {{ fairness_checks.per_table('x', 'is_reference', 'max') }} as reference_x,
      {{ fairness_checks.per_table('n', 'is_reference', 'max') }} as reference_n,
      max(case when is_reference then group_name end) over (partition by table_id) as reference_name,
      {{ fairness_checks.per_table('1', 'known and n >= 30 and known_n - n >= 30') }} as large_beside_rest
    from (
      select *,
        known and case reference_mode when 'highest' then place = 1 when 'named' then whole_key = reference_key else false end
          as is_reference
      from ranked
    ) as marked
  )
  select *,
    sum(case when heads_table and known_groups >= 2 then 1 else 0 end) over (partition by loss, together) as sharing_tables,
    sum(case when heads_table and judgeable and loss = 'none' and not together then 1 else 0 end) over () as judged_tables
  from (
    select *, comparable and {{ is_full }} as all_selected, comparable and not ({{ is_full }}) as judgeable
    from (
      select *, known_groups >= 2 and known_x > 0 and (reference_mode = 'overall' or reference_n > 0) as comparable
      from referenced
    ) as compared
  ) as marked
{% endmacro %}
