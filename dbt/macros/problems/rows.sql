{# Problems that show in the rows of `cells`. #}

{% macro rows_where(test, rows='model_rows') -%}
  coalesce(sum(case when {{ test }} then {{ rows }} end), 0)
{%- endmacro %}

{% macro rows_problem(code, test, cause, remedy, quoted=none) %}
  {% set rows = fairness_checks.rows_where(test) %}
  {% set such_as = [', such as ', ['min(case when {} then {} end)'.format(test, quoted)]] if quoted else [] %}
  {% do return((code, rows ~ ' > 0', [cause ~ ' in ', [rows], ' of the rows'] + such_as + ['. ' ~ remedy])) %}
{% endmacro %}

{% macro unreadable(condition) %}
  {% set cause, remedy = ('is not a number', 'Correct them, or leave them out with `filters`.') if condition.bounds
    else ('holds a step that `stages` does not list', 'Add it to `order` or `withdrawn`.') if condition.in_ladder
    else ('is in neither `one_of` nor `none_of`', 'Add each value to one of them.') if condition.one_of
    else ('is not yes or no', 'Say which values are {} with `one_of`.'.format('the harm' if condition.adverse else 'favourable')) %}
  {% do return(fairness_checks.rows_problem(
    'unreadable_value', "{} and {} = 'unreadable'".format(condition.scope, condition.state),
    'Column {!r} {}'.format(condition.column, cause), remedy, condition.label.quoted,
  )) %}
{% endmacro %}

{% macro unfoldable_label(column, label, scope) %}
  {% do return(fairness_checks.rows_problem(
    'unreadable_value', "{} and {} = 'unfoldable'".format(scope, label.kind),
    'Column {!r} has a letter whose other spellings this warehouse cannot match'.format(column),
    "Write the labels in Unicode's form NFKC, or use `fairness-checks run POLICY --dbt-model NAME`.", label.quoted,
  )) %}
{% endmacro %}

{% macro total_row(column, test) %}
  {% do return(fairness_checks.rows_problem(
    'total_row', 'in_scope and ' ~ test, "Column {!r} holds a spreadsheet's total".format(column),
    'Leave it out with `filters`, or name it in `labels` or `one_of` if it is real.',
  )) %}
{% endmacro %}

{% macro condition_problems(sql, condition) %}
  {% set found = [] if condition.is_open else [fairness_checks.unreadable(condition)] %}
  {% set numbers = "{} and {} in ('yes', 'no')".format(condition.scope, condition.state) %}
  {% if 'is_outside' in condition %}
    {% do found.append(fairness_checks.rows_problem(
      'out_of_range', numbers ~ ' and ' ~ condition.is_outside,
      'Column {!r} is outside its `range` of {} to {}'.format(condition.column, *condition.range),
      'Correct them, leave them out with `filters`, or widen `range`.',
    )) %}
  {% elif 'is_large' in condition %}
    {% do found.append((
      'wrong_scale',
      '2 * {} > {}'.format(
        fairness_checks.rows_where(numbers ~ ' and ' ~ condition.is_large, 'people'),
        fairness_checks.rows_where(numbers, 'people'),
      ),
      ['Most numbers in column {!r} are above 5, but its cutoff is between 0 and 1. '.format(condition.column)
        ~ 'Put them on one scale, or state the scale, as `range: [0, 100]`.'],
    )) %}
  {% elif condition.is_open and fairness_checks.unfoldable(sql) %}
    {% do found.append(fairness_checks.unfoldable_label(condition.column, condition.label, condition.scope)) %}
  {% endif %}
  {% do return(found) %}
{% endmacro %}

{% macro step_problems(sql, step, number) %}
  {% set found = [] %}
  {% if step.missing == 'error' %}
    {% do found.append(fairness_checks.rows_problem(
      'missing_decision', "in_scope and stopped_at = {} and outcome = 'missing'".format(number),
      'Column {!r} is null, blank, NaN or NA'.format(step.column),
      'Fill them in, or add `missing: unfavorable` or `missing: exclude` beside the column.',
    )) %}
  {% endif %}
  {% if step.one_of or step.none_of %}
    {% set listed = fairness_checks.among(sql, step.label.key, step.one_of + step.none_of) %}
    {% do found.append(fairness_checks.total_row(
      step.column, '{} and not {}'.format(fairness_checks.means(sql, step.label.key, 'total'), listed)
    )) %}
    {% if not step.one_of %}
      {% do found.append((
        'unmatched_values',
        '{} > 0 and {} = 0'.format(fairness_checks.rows_where('in_scope'), fairness_checks.rows_where(listed)),
        ['No row of column {!r} is in `none_of`, which would count everyone as {}. Correct the list.'.format(
          step.column, 'harmed' if step.adverse else 'selected'
        )],
      )) %}
    {% endif %}
  {% endif %}
  {% do return(found) %}
{% endmacro %}

{# Problems with the filters, steps and counts, which every margin shows alike. #}
{% macro row_problems(plan) %}
  {% set found = [(
    'no_rows', fairness_checks.rows_where("in_scope and outcome in ('yes', 'no')") ~ ' = 0',
    ['No rows are left to judge. Check the job that writes the model, and the filters.'],
  )] %}
  {% for condition in plan.filters + plan.steps %}
    {% do found.extend(fairness_checks.condition_problems(plan.sql, condition)) %}
  {% endfor %}
  {% for step in plan.steps %}{% do found.extend(fairness_checks.step_problems(plan.sql, step, loop.index)) %}{% endfor %}
  {% if plan.steps | length > 1 and plan.out_of_order == 'error' %}
    {% do found.append(fairness_checks.rows_problem(
      'out_of_order', 'in_scope and stopped_at = 0', 'A later stage is passed without an earlier one',
      'Check the order of `stages`, or set `out_of_order` to passed, failed or exclude.',
    )) %}
  {% endif %}
  {% if 'whole_count' in plan %}
    {% do found.append(fairness_checks.rows_problem(
      'bad_count', 'not {} and {}'.format(plan.whole_count, fairness_checks.kept_by(plan.filters)),
      'The `count` column {!r} is negative, fractional or not a number'.format(plan.count_column),
      'Counts must be whole numbers from 0 up.',
    )) %}
    {% do found.append(('bad_count', fairness_checks.rows_where('in_scope', 'people') ~ ' > 1e13', [
      'The `count` column {!r} adds up to over 10,000,000,000,000, the limit. Check it.'.format(plan.count_column),
    ])) %}
  {% endif %}
  {% do return(found) %}
{% endmacro %}

{# Problems with the rows of a group, a segment or an intersection, each in its own margin. #}
{% macro part_problems(plan) %}
  {% set found = [] %}
  {% for part in plan.groups + plan.segment.parts %}
    {% set scope = 'in_scope and margin = ' ~ part.margin %}
    {% if 'is_unreadable' in part %}
      {% do found.append(fairness_checks.rows_problem(
        'unreadable_value', scope ~ ' and ' ~ part.is_unreadable,
        'Column {!r} has `bins`, but is not a number'.format(part.column),
        "Correct them, or list the values under the attribute's `unknown`.", part.quoted,
      )) %}
    {% elif fairness_checks.unfoldable(plan.sql) %}
      {% do found.append(fairness_checks.unfoldable_label(part.column, part, scope)) %}
    {% endif %}
  {% endfor %}
  {% for attribute in plan.attributes if attribute.size > 1 %}
    {% set groups = 'count(distinct case when in_scope and margin = {} then {} end)'.format(attribute.margin, attribute.key) %}
    {% do found.append(('too_many_groups', groups ~ ' > 2000', [
      'The intersection {!r} has '.format(attribute.attribute), [groups],
      ' groups, and the limit is 2,000. Intersect fewer attributes, or merge groups with `labels`.',
    ])) %}
  {% endfor %}
  {% do return(found) %}
{% endmacro %}
