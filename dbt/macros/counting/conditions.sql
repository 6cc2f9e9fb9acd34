{# Decisions, stages and filters, as SQL on the count table. #}

{# `reading` gives 'yes', 'no', 'missing', 'withdrawn' or 'unreadable', and `state` is the column that will hold it.
   Under `adverse`, a row that meets the condition reads 'no'. `label` is the text behind it, and `scope` the rows whose
   values must make sense. #}
{% macro read_condition(scan, condition, state, scope) %}
  {% set sql = scan.sql %}
  {% set withdrawn = fairness_checks.label_list('withdrawn', condition.get('withdrawn', [])) %}
  {% set one_of, none_of = condition.one_of, condition.none_of %}
  {% set adverse = condition.get('adverse') == true %}
  {% set read = dict(condition, state=state, scope=scope, withdrawn=withdrawn, adverse=adverse) %}
  {% if condition.bounds %}
    {% set number = fairness_checks.read_number(scan, condition.column) %}
    {% set label = number.other %}
    {% set met = ['not ' ~ number.absent] %}
    {% for operator, cutoff in condition.bounds.items() %}
      {% do met.append(fairness_checks.compare(scan, number, operator, cutoff)) %}
    {% endfor %}
    {% set cases = [
      (fairness_checks.is_coded(scan, number, withdrawn), 'withdrawn'), (met | join(' and '), 'yes'), (met[0], 'no'),
    ] %}
    {% do read.update(fairness_checks.read_scale(scan, number, condition)) %}
  {% else %}
    {% set label = fairness_checks.read_column(scan, condition.column) %}
    {% set cases = [(fairness_checks.among(sql, label.key, withdrawn), 'withdrawn')] %}
    {% for answer, listed in [('yes', one_of), ('no', none_of)] %}
      {% do cases.append((
        fairness_checks.among(sql, label.key, listed) if one_of or none_of else fairness_checks.means(sql, label.key, answer),
        answer,
      )) %}
    {% endfor %}
    {% do fairness_checks.refuse_overlap(sql, one_of, none_of) %}
  {% endif %}
  {% do cases.append((fairness_checks.means(sql, label.key, 'no_outcome'), 'missing')) %}
  {% set unlisted = 'no' if one_of and not none_of else 'yes' if none_of and not one_of else 'unreadable' %}
  {% set turned = {'yes': 'no', 'no': 'yes'} if adverse else {} %}
  {% set reading -%}
    case {% for test, result in cases %}when {{ test }} then '{{ turned.get(result, result) }}' {% endfor -%}
    else '{{ turned.get(unlisted, unlisted) }}' end
  {%- endset %}
  {% do return(dict(read, reading=reading, label=label, is_open=unlisted != 'unreadable')) %}
{% endmacro %}

{# The comparisons that show whether the numbers are on the cutoff's scale. #}
{% macro read_scale(scan, number, condition) %}
  {% if condition.range %}
    {% set low, high = condition.range %}
    {% do return({'is_outside': '({} or {})'.format(
      fairness_checks.compare(scan, number, '<', low), fairness_checks.compare(scan, number, '>', high)
    )}) %}
  {% endif %}
  {% set fractions = condition.bounds.values() | select('>', 0) | select('<', 1) | list %}
  {% do return({'is_large': fairness_checks.compare(scan, number, '>', 5)} if fractions else {}) %}
{% endmacro %}

{% macro refuse_overlap(sql, one_of, none_of) %}
  {% set met = [] %}
  {% for value in one_of if none_of %}{% do met.append(fairness_checks.match_key_of(sql, value)) %}{% endfor %}
  {% for value in none_of if met and fairness_checks.match_key_of(sql, value) in met %}
    {% do fairness_checks.refuse('{!r} is listed with two meanings. Keep it in one place.'.format(value)) %}
  {% endfor %}
{% endmacro %}

{# Lists go first, so that they can set aside rows whose numbers are text. #}
{% macro read_filters(scan, options) %}
  {% set conditions, filters = [], [] %}
  {% for given in fairness_checks.many(options.filters) %}
    {% do conditions.append(fairness_checks.condition('a filter', given)) %}
  {% endfor %}
  {% for condition in conditions | rejectattr('bounds') | list + conditions | selectattr('bounds') | list %}
    {% set state = 'filter_' ~ loop.index %}
    {% set scope = 'people > 0 and ' ~ fairness_checks.kept_by(filters) %}
    {% set filter = fairness_checks.read_condition(scan, condition, state, scope) %}
    {% set only_removes = filter.none_of and not filter.one_of %}
    {% set keeps = "{} in ('yes'{})".format(state, ", 'missing'" if only_removes else '') %}
    {% set is_blank = state ~ " = 'missing'" if filter.bounds else fairness_checks.means(scan.sql, filter.label.key, 'no_outcome') %}
    {% do filters.append(dict(filter, keeps=keeps, keeps_or_blank='({} or {})'.format(keeps, is_blank))) %}
  {% endfor %}
  {% do return(filters) %}
{% endmacro %}

{# Whether all of `filters` keep a row. #}
{% macro kept_by(filters, or_blank=false) %}
  {% do return(filters | join(' and ', attribute='keeps_or_blank' if or_blank else 'keeps') or 'true') %}
{% endmacro %}

{# What a row must pass, in order: the stages, the decision as a single step, or nothing. #}
{% macro read_steps(scan, options) %}
  {% if options.decision is not none and options.stages %}
    {% do fairness_checks.refuse('give `decision` or `stages`, not both: a test judges one of them.') %}
  {% elif options.decision is not none %}
    {% set conditions = [fairness_checks.decision(options.decision)] %}
  {% elif options.stages is mapping and 'order' in options.stages %}
    {% set conditions = fairness_checks.ladder(options.stages) %}
  {% else %}
    {% set conditions = [] %}
    {% for given in fairness_checks.many(options.stages) %}
      {% do conditions.append(fairness_checks.condition('a stage', given, {'name': none, 'withdrawn': [], 'missing': 'error'})) %}
    {% endfor %}
  {% endif %}
  {% set steps = [] %}
  {% for step in conditions %}
    {% set name = fairness_checks.name_of("a stage's name", step.column if step.get('name') is none else step.name) %}
    {% if options.stages and (name == 'end_to_end' or name in steps | map(attribute='name')) %}
      {% do fairness_checks.refuse('the stage name {!r} is taken. Give the stage another `name`.'.format(name)) %}
    {% endif %}
    {% set missing = step.missing | lower | replace('favour', 'favor') %}
    {% do fairness_checks.choice('missing', missing, ['error', 'unfavorable', 'exclude']) %}
    {% set named = dict(step, name=name, heading=step.get('heading', name), missing=missing) %}
    {% do steps.append(fairness_checks.read_condition(scan, named, 'state_' ~ loop.index, 'in_scope')) %}
  {% endfor %}
  {% do return(steps) %}
{% endmacro %}

{# A funnel held in one column. Everyone starts at the first step, so each later one is a stage to pass. #}
{% macro ladder(given) %}
  {% set ladder = fairness_checks.settings('`stages`', given, {'column': none, 'order': [], 'withdrawn': [], 'missing': 'error'}) %}
  {% set rungs = [] %}
  {% for rung in fairness_checks.many(ladder.order) %}{% do rungs.append(fairness_checks.label_list('order', rung)) %}{% endfor %}
  {% set values = rungs | sum(start=[]) %}
  {% if rungs | length < 2 or [] in rungs or values | unique | list != values %}
    {% do fairness_checks.refuse('`order` must list two or more steps, and each value once.') %}
  {% endif %}
  {% set stages = [] %}
  {% for rung in rungs[1:] %}
    {% set stage = fairness_checks.condition('`stages`', {
      'column': ladder.column, 'one_of': rungs[loop.index:] | sum(start=[]), 'none_of': rungs[:loop.index] | sum(start=[]),
    }) %}
    {% do stages.append(dict(
      stage, name=rung[0], heading='{} → {}'.format(rungs[loop.index0][0], rung[0]), in_ladder=true,
      withdrawn=ladder.withdrawn, missing=ladder.missing,
    )) %}
  {% endfor %}
  {% do return(stages) %}
{% endmacro %}
