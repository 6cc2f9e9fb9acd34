{# From a test's arguments to the cells that it counts. #}

{# The test's `attributes`, `groups`, `steps`, `filters` and `segment` as SQL, and the `scan` and `margins` for them. #}
{% macro plan(model, options, intersections=true) %}
  {% set scan = fairness_checks.new_scan(model) %}
  {% set judged = fairness_checks.read_attributes(scan, options, intersections) %}
  {% set asked_by_groups = scan.asked | length %}
  {% set plan = dict(
    judged,
    scan=scan,
    sql=scan.sql,
    steps=fairness_checks.read_steps(scan, options),
    filters=fairness_checks.read_filters(scan, options),
    segment=fairness_checks.read_segment(scan, options),
    out_of_order=options.out_of_order,
  ) %}
  {% do plan.update({'adverse': plan.steps | selectattr('adverse') | list != []}) %}
  {% if options.count is not none %}
    {% set column = fairness_checks.name_of('`count`', options.count) %}
    {% set value = fairness_checks.number_in(scan, column).value %}
    {% set whole = '({0} >= 0 and {0} <= 1e13 and {0} = floor({0}))'.format(value) %}
    {% do plan.update({
      'count_column': column,
      'whole_count': 'coalesce({}, false)'.format(fairness_checks.group_by(scan, whole)),
      'weight': 'case when {} then cast({} as bigint) else 0 end'.format(whole, value),
    }) %}
  {% endif %}
  {% set shared = scan.asked[asked_by_groups:] %}
  {% do plan.update({'margins': fairness_checks.assign_margins(plan.attributes, plan.groups, shared)}) %}
  {% do fairness_checks.prepare_session() %}
  {% do return(plan) %}
{% endmacro %}

{# The count table, with what each cell means: its groups, segment, the step it `stopped_at` and its `outcome` there. #}
{% macro cells(plan) %}
  {%- set steps = plan.steps %}
  with
  {{ fairness_checks.labelled(plan.scan, plan.margins) }},
  scoped as (
    select *, (people > 0 and {{ fairness_checks.kept_by(plan.filters) }}) as in_scope
    from (
      select *{% for condition in plan.filters + steps %}, {{ condition.reading }} as {{ condition.state }}{% endfor %}
      from labelled
    ) as conditions
  ),
  interpreted as {{ plan.sql.once }} (
    select *,
      {%- for group in plan.groups %}
      {{ group.key }} as {{ group.key_column }},
      {{ group.name }} as {{ group.name_column }},
      {%- endfor %}
      {{ plan.segment.key }} as segment_key,
      {{ plan.segment.name }} as segment
    from scoped
  ),
  followed as (
    select *,
      case {% for step in steps %}when state_{{ loop.index }} <> 'yes' then {{ loop.index }} {% endfor -%}
        when true then {{ steps | length + 1 }} end as first_not_passed,
      case {% for step in steps %}when state_{{ loop.revindex }} = 'yes' then {{ loop.revindex }} {% endfor -%}
        when true then 0 end as last_passed
    from interpreted
  ),
  stopped as (
    select *,
      {%- if plan.out_of_order == 'passed' %}
      last_passed + 1 as stopped_at
      {%- elif plan.out_of_order == 'failed' %}
      first_not_passed as stopped_at
      {%- else %}
      case when last_passed > first_not_passed then 0 else first_not_passed end as stopped_at
      {%- endif %}
    from followed
  )
  select *,
    case
      {%- for step in steps %}
      when stopped_at = {{ loop.index }} then
        {%- if step.missing == 'unfavorable' %} replace(state_{{ loop.index }}, 'missing', 'no')
        {%- else %} state_{{ loop.index }}{% endif %}
      {%- endfor %}
      when stopped_at = 0 then 'excluded'
      else 'yes'
    end as outcome
  from stopped
{% endmacro %}
