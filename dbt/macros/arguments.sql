{# Check a test's arguments. Nothing that is not understood gets past these macros. #}

{% macro refuse(message, needs_python=false) %}
  {% set remedy = ' `fairness-checks run POLICY --dbt-model NAME` runs a full policy on a model.' %}
  {% do exceptions.raise_compiler_error('fairness_checks: ' ~ message ~ (remedy if needs_python else '')) %}
{% endmacro %}

{# `given` over `defaults`, which name every key that `place` takes. #}
{% macro settings(place, given, defaults) %}
  {% if given is not mapping %}
    {% do fairness_checks.refuse(place ~ ' must be a mapping, not ' ~ given ~ '.') %}
  {% endif %}
  {% for key, value in given.items() %}
    {% if key not in defaults %}
      {% do fairness_checks.refuse(
        '{} does not take `{}`. It takes {}.'.format(place, key, defaults | join(', ')), true
      ) %}
    {% elif value is none or value == [] %}
      {% do fairness_checks.refuse('`{}` in {} has no value. Give it one, or remove it.'.format(key, place)) %}
    {% endif %}
  {% endfor %}
  {% do return(dict(defaults, **given)) %}
{% endmacro %}

{# The arguments that every test takes, and its `own`. #}
{% macro arguments(test, given, own) %}
  {% set shared = {
    'groups': none, 'only_groups': [], 'decision': none, 'stages': [], 'out_of_order': 'error', 'by': [],
    'filters': [], 'count': none, 'strict': var('fairness_checks_strict', false),
  } %}
  {% if 'column_name' in given %}
    {% do fairness_checks.refuse('put ' ~ test ~ " under the model's `data_tests`, not under a column.") %}
  {% endif %}
  {% if (config.get('where') | string).startswith(('[', '{')) %}
    {% do fairness_checks.refuse("dbt keeps `where` for SQL. Write a policy's `where` as `filters`.") %}
  {% endif %}
  {% set options = fairness_checks.settings(test, given, dict(shared, **own)) %}
  {% do fairness_checks.choice('strict', options.strict, [true, false]) %}
  {% do fairness_checks.choice('out_of_order', options.out_of_order, ['error', 'passed', 'failed', 'exclude']) %}
  {% do return(options) %}
{% endmacro %}

{% macro choice(name, given, allowed) %}
  {% if given not in allowed %}
    {% do fairness_checks.refuse(
      '`{}: {}` is not supported. Use {}.'.format(name, given, allowed | join(' or ') | lower), true
    ) %}
  {% endif %}
  {% do return(given) %}
{% endmacro %}

{% macro many(given) %}
  {% do return([given] if given is string or given is mapping or given is not iterable else given | list) %}
{% endmacro %}

{% macro label_list(name, given) %}
  {% set labels = fairness_checks.many(given) %}
  {% for label in labels if label is not string and label is not number %}
    {% do fairness_checks.refuse('`{}` takes text or numbers, not {}. Put the value in quotes.'.format(name, label)) %}
  {% endfor %}
  {% do return(labels) %}
{% endmacro %}

{# Text that must be exactly what was typed. #}
{% macro name_of(place, given) %}
  {% if given is boolean or (given is not string and given is not number) or given == '' %}
    {% do fairness_checks.refuse(
      '{} must be a name, but YAML read it as {!r}. Put it in quotes.'.format(place, given)
    ) %}
  {% endif %}
  {% do return(given | string) %}
{% endmacro %}

{# Takes text too, which is what `var` and `env_var` give, and percentages. #}
{% macro number(name, given) %}
  {% set found = modules.re.fullmatch(
    '([+-]?(?:[0-9]+[.]?[0-9]*|[.][0-9]+))(?:[eE]([+-]?[0-9]{1,2}))? *(%?)', given | string | trim
  ) %}
  {% if not found %}
    {% do fairness_checks.refuse('`{}` must be a number, not {!r}.'.format(name, given), given == 'median') %}
  {% endif %}
  {% set value = '{}e{}'.format(found[1], (found[2] or 0) | int - (2 if found[3] else 0)) | float %}
  {% do return(value | int if value == value | int else value) %}
{% endmacro %}

{% macro ranged(name, given, kind) %}
  {% set value = fairness_checks.number(name, given) %}
  {% set holds, wanted = {
    'ratio': (0 < value <= 1, 'above 0 and at most 1'),
    'share': (0 <= value <= 1, 'from 0 to 1'),
    'alpha': (0 < value < 0.5, 'above 0 and below 0.5'),
    'allowance': (0 <= value < 0.5, 'at least 0 and below 0.5'),
    'whole': (value is integer and value >= 1, 'a whole number, 1 or more'),
  }[kind] %}
  {% if not holds %}
    {% do fairness_checks.refuse('`{}` must be {}, not {}.'.format(name, wanted, given)) %}
  {% endif %}
  {% do return(value) %}
{% endmacro %}

{# A decision, a stage or a filter, in full. `extra` holds the keys that only its kind takes. #}
{% macro condition(place, given, extra={}) %}
  {% set tests = dict.fromkeys(['column', 'one_of', 'none_of', 'at_least', 'above', 'at_most', 'below', 'range']) %}
  {% set full = fairness_checks.settings(place, {'column': given} if given is string else given, dict(tests, **extra)) %}
  {% set bounds = {} %}
  {% for name, operator in [('at_least', '>='), ('above', '>'), ('at_most', '<='), ('below', '<')] %}
    {% if full[name] is not none %}{% do bounds.update({operator: fairness_checks.number(name, full[name])}) %}{% endif %}
  {% endfor %}
  {% for name in ['one_of', 'none_of'] %}
    {% do full.update({name: [] if full[name] is none else fairness_checks.label_list(name, full[name])}) %}
    {% if bounds and full[name] %}
      {% do fairness_checks.refuse(place ~ ' takes lists of values (`one_of`, `none_of`) or numeric bounds, not both.') %}
    {% endif %}
  {% endfor %}
  {% set lower, upper = bounds.get('>=', bounds.get('>')), bounds.get('<=', bounds.get('<')) %}
  {% if bounds | length > [lower, upper] | reject('none') | list | length %}
    {% do fairness_checks.refuse(place ~ ' takes at most one lower bound and one upper bound.') %}
  {% elif bounds | length == 2 and (lower > upper or (lower == upper and ('>' in bounds or '<' in bounds))) %}
    {% do fairness_checks.refuse('no number meets both bounds of ' ~ place ~ '. Put the lower below the upper.') %}
  {% endif %}
  {% if full.range is not none %}{% do full.update({'range': fairness_checks.range_of(place, full.range, bounds)}) %}{% endif %}
  {% do full.update({'bounds': bounds, 'column': fairness_checks.name_of('`column` in ' ~ place, full.column)}) %}
  {% do return(full) %}
{% endmacro %}

{% macro range_of(place, given, bounds) %}
  {% set ends = [] %}
  {% for end in fairness_checks.many(given) %}{% do ends.append(fairness_checks.number('range', end)) %}{% endfor %}
  {% if ends | length != 2 or ends[0] >= ends[1] %}
    {% do fairness_checks.refuse('`range` in ' ~ place ~ ' takes the lowest and the highest possible value, as [0, 100].') %}
  {% elif not bounds %}
    {% do fairness_checks.refuse('`range` in ' ~ place ~ ' goes with a cutoff. Add one, such as `at_least`.') %}
  {% elif bounds.values() | min < ends[0] or bounds.values() | max > ends[1] %}
    {% do fairness_checks.refuse('the cutoff of ' ~ place ~ ' is outside its `range`. Put them on one scale.') %}
  {% endif %}
  {% do return(ends) %}
{% endmacro %}
