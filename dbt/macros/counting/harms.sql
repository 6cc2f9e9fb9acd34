{# Which way a decision points. This follows fairness_checks/policy/harms.py. #}

{% macro decision(given) %}
  {% set decision = fairness_checks.condition('`decision`', given, {'withdrawn': [], 'missing': 'error', 'adverse': none}) %}
  {% if decision.adverse is not none %}
    {% do fairness_checks.choice('adverse', decision.adverse, [true, false]) %}
  {% elif not (decision.one_of or decision.none_of or decision.bounds) and fairness_checks.names_a_harm(decision.column) %}
    {% do fairness_checks.refuse(
      '{0!r} is named like a harm, but a yes would count as the favourable result. Write `decision: {{column: {0}, adverse: true}}`'
        .format(decision.column) ~ ' if a yes is the harm, or `adverse: false` if it is not.'
    ) %}
  {% endif %}
  {% do return(dict(decision, harm=fairness_checks.harm_name(decision))) %}
{% endmacro %}

{# What messages call the condition. #}
{% macro harm_name(decision) %}
  {% set bounds = [] %}
  {% for name in ['at_least', 'above', 'at_most', 'below'] if decision[name] is not none %}
    {% do bounds.append('{} {}'.format(name | replace('_', ' '), fairness_checks.number(name, decision[name]))) %}
  {% endfor %}
  {% set values = decision.one_of | map('lower') | reject('in', fairness_checks.vocabulary().yes) | list and decision.one_of %}
  {% set other = 'other than ' ~ decision.none_of | join(' or ') if decision.none_of and not decision.one_of %}
  {% do return([decision.column, bounds | join(' and '), values | join(' or '), other] | select | join(' ')) %}
{% endmacro %}

{# A word counts if it starts with one of the `harms` or `benefits`. #}
{% macro harm_words() %}
  {% do return({
    'harms': [
      'adverse', 'arrest', 'decline', 'demot', 'denial', 'denied', 'deny', 'detain', 'disciplin', 'dismiss', 'disqualif', 'evict',
      'expel', 'fired', 'frisk', 'furlough', 'laidoff', 'layoff', 'redundan', 'refus', 'reject', 'searched', 'suspend', 'terminat',
    ],
    'benefits': ['accept', 'admit', 'approv', 'eligible', 'hire', 'offer', 'promot', 'retain', 'select'],
    'negations': ['never', 'no', 'non', 'not'],
  }) %}
{% endmacro %}

{# A harm, or a benefit that is negated. #}
{% macro names_a_harm(column) %}
  {% set known = fairness_checks.harm_words() %}
  {% set text = modules.re.findall('[A-Z]?[a-z]+|[A-Z]+(?![a-z])', column) | join(' ') | lower %}
  {% set words = text.replace('laid off', 'laidoff').replace('lay off', 'layoff').split() %}
  {% set stems = known.benefits if words | select('in', known.negations) | list else known.harms %}
  {% do return(modules.re.search('(^| )(' ~ stems | join('|') ~ ')', words | join(' ')) is not none) %}
{% endmacro %}
