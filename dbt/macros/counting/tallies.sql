{# From the model to what the checks judge. Defines `problems`, and `tallies`: x selected of n, for each table and
   group. A null `group_key` is the unknown bucket. A ratio test asks for more tables:

   together  one for each attribute and stage, with the segments added up.
   losses    every table again for each kind of loss, with the `lost` rows counted as rejected. The tables of the
             data as it is have the loss 'none'. A filter's 'blank' rows have no stage or segment. #}
{% macro tallies(plan, each_stage=false, together=false, losses=[]) %}
  {{ fairness_checks.counted(plan) }},
  {{ fairness_checks.run_once(plan.scan, 'cells', fairness_checks.cells(plan)) }},
  {{ fairness_checks.problems(plan) }},
  {{ fairness_checks.run_once(plan.scan, 'tallies', fairness_checks.tallied(plan, each_stage, together, losses)) }}
{% endmacro %}

{% macro tallied(plan, each_stage, together, losses) %}
  {%- set sql = plan.sql %}
  {%- set tab = "'\t'" %}
  {%- set stages = plan.steps | map(attribute='name') | list + ['end_to_end'] if each_stage else [none] %}
  {%- set titles = plan.steps | map(attribute='heading') | list + ['end_to_end'] %}
  {%- set kept = fairness_checks.kept_by(plan.filters, or_blank='blank' in losses) %}
  with
  {#- One attribute at a time, so that the stages multiply a few rows and not every cell. #}
  by_attribute as (
    {%- for attribute in plan.attributes %}
    {{ 'union all ' if not loop.first }}select
      {{ attribute.key }} as group_key, segment_key, stopped_at, outcome, in_scope,
      {{ loop.index }} as attribute_number,
      {{ fairness_checks.literal(sql, attribute.attribute) }} as attribute,
      min(segment) as segment, min({{ attribute.name }}) as group_name, sum(people) as people
    from cells
    where margin = {{ attribute.margin }} and people > 0 and {{ kept }}
    group by 1, 2, 3, 4, 5{{ sql.by_hash }}
    {%- endfor %}
  ),
  {#- Where a part holds a slash, two intersections can read alike. Those get quotes around such parts. #}
  titled as (
    select attribute_number, attribute, group_key, segment_key, segment, stopped_at, outcome, in_scope, people,
      {%- for joined, title in [('group_key', 'whole_key'), ('group_name', 'group_name')] %}
      replace(
        case when alike then {{ fairness_checks.replace_all(sql, joined, '([^\t]*/[^\t]*)', '"\\1"') }} else {{ joined }} end,
        {{ tab }}, ' / '
      ) as {{ title }}{{ ',' if not loop.last }}
      {%- endfor %}
    from (
      {%- set same_reading = "over (partition by attribute_number, replace(group_key, {}, ' / '))".format(tab) %}
      select *, min(group_key) {{ same_reading }} <> max(group_key) {{ same_reading }} as alike
      from by_attribute
    ) as compared
  ),
  layout as (
    select *
    from (
      {%- for stage in stages %}
      {{ 'union all ' if not loop.first }}select
        {{ plan.steps | length if loop.last else loop.index }} as step_number,
        {{ 'false' if loop.last else 'true' }} as single_stage,
        cast({{ fairness_checks.literal(sql, stage) if stage else 'null' }} as {{ sql.text }}) as stage,
        {{ fairness_checks.literal(sql, ', ' ~ titles[loop.index0] if stage else '') }} as stage_title
      {%- endfor %}
    ) as stages
    cross join (select false as together{{ ' union all select true' if together }}) as spans
    cross join (select 'none' as loss{% for loss in losses %} union all select '{{ loss }}'{% endfor %}) as losses
    where loss <> 'blank' or not (single_stage or together)
  ),
  placed as (
    select loss, attribute_number, attribute, single_stage, stage, stage_title, together, group_key, whole_key, group_name,
      case when together or loss = 'blank' then '' else segment_key end as segment_key,
      case when not together and loss <> 'blank' then segment end as segment,
      case when in_scope and stopped_at > step_number then people else 0 end as x,
      case
        when not in_scope then 0
        when stopped_at > step_number then people
        when outcome = 'no' and (stopped_at = step_number or not single_stage) then people
        else 0
      end as judged,
      case
        when loss = 'blank' and not in_scope then people
        when loss = 'excluded' and outcome not in ('yes', 'no') and (stopped_at = step_number or not single_stage) then people
        else 0
      end as lost
    from titled cross join layout
    where in_scope or loss = 'blank'
  )
  select
    dense_rank() over (order by loss, attribute_number, stage, together, segment_key) as table_id,
    dense_rank() over (order by loss, attribute_number, stage) as family_id,
    loss, attribute_number, attribute, single_stage, stage, together, group_key,
    min(whole_key) as whole_key,
    min(segment) as segment,
    attribute || min(stage_title) || coalesce(', ' || min(segment), '') as title,
    min(group_name) as group_name,
    cast(sum(x) as bigint) as x,
    cast(sum(judged + lost) as bigint) as n,
    cast(sum(lost) as bigint) as lost
  from placed
  group by loss, attribute_number, attribute, single_stage, stage, together, segment_key, group_key{{ sql.by_hash }}
{% endmacro %}
