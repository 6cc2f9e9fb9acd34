{# The combinations of several attributes multiply, and nothing that is judged needs them all. So the scan's counts
   are added up into margins before any label is read. A margin keeps the columns of one attribute, and those of the
   stages, filters and segments. Each margin holds every row of the model, so a sum must keep to one `margin`. #}

{# The raw columns of each margin. Gives each attribute and group the `margin` to read, which for the parts of an
   intersection is the intersection's. #}
{% macro assign_margins(attributes, groups, shared) %}
  {% set margins = [] %}
  {% for attribute in attributes | sort(attribute='size', reverse=true) %}
    {% set needed = attribute.parts | map(attribute='raws') | sum(start=shared) %}
    {% if not fairness_checks.margin_with(margins, needed) %}{% do margins.append(needed) %}{% endif %}
    {% do attribute.update({'margin': fairness_checks.margin_with(margins, needed)}) %}
  {% endfor %}
  {% for group in groups %}
    {% do group.update({'margin': fairness_checks.margin_with(margins, group.raws)}) %}
  {% endfor %}
  {% do return(margins) %}
{% endmacro %}

{# The number of the first margin that has all of `raws`, or none. #}
{% macro margin_with(margins, raws) %}
  {% for margin in margins %}
    {% if not raws | reject('in', margin) | list %}{% do return(loop.index) %}{% endif %}
  {% endfor %}
  {% do return(none) %}
{% endmacro %}

{# Defines `counted`: the margins, one after another. A column that a margin does not keep is null there. #}
{% macro counted(plan) %}
  {%- set crossed = fairness_checks.crossed(plan.scan, plan.get('weight')) %}
  {%- if plan.margins | length == 1 %}
  {{ fairness_checks.run_once(plan.scan, 'counted', crossed) }}
  {%- else %}
  {{ fairness_checks.run_once(plan.scan, 'crossed', crossed) }},
  {{ fairness_checks.run_once(plan.scan, 'counted', fairness_checks.added_up(plan)) }}
  {%- endif %}
{% endmacro %}

{% macro added_up(plan) %}
    {#- This gives the columns their names, and the nulls their types. #}
    select * from crossed where false
    {%- for margin in plan.margins %}
    union all
    select
      {% for raw in plan.scan.asked | unique %}{{ raw if raw in margin else 'null' }}, {% endfor %}
      cast(sum(model_rows) as bigint), cast(sum(people) as bigint), {{ loop.index }}
    from crossed
    {#- Rows with a `count` of 0 are out of scope, so they stay apart. #}
    group by {{ margin | unique | join(', ') }}{{ ', people > 0' if 'weight' in plan }}
    {%- endfor %}
{% endmacro %}
