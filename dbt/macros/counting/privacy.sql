{# No value that could be a person's reaches a message. This follows fairness_checks/privacy.py, and shows less. #}

{# An email address, a national id or a telephone number. #}
{% macro is_identifier(sql, text) %}
  {% set edge = '[^A-Za-z0-9_-]' %}
  {% do return(fairness_checks.matches(sql, text, [
    ".*[^ @'\"(<]@[^ @.]+[.][^ @'\",)>].*",
    '(.*' ~ edge ~ ')?[0-9]{3}(-[0-9]{2}-| [0-9]{2} )[0-9]{4}(' ~ edge ~ '.*)?',
    '.*[0-9]{3}[.][0-9]{3}[.][0-9]{3}-[0-9]{2}.*',
    '.*[A-Z]{2} [0-9]{2} [0-9]{2} [0-9]{2} [A-D].*',
    '.*[(][0-9]{3}[)] ?[0-9]{3}-[0-9]{4}.*',
  ] | join('|'))) %}
{% endmacro %}

{# A value in quotes, or its shape. `uses` is the number of people who have it. #}
{% macro quoted(sql, text, uses) -%}
  {%- set shape = namespace(text='substr({}, 1, 40)'.format(text)) %}
  {%- for marks, mark in [('[0-9]', '9'), ('[A-Z]', 'A'), ('[a-z]|[^ -~]', 'a')] %}
    {%- set shape.text = fairness_checks.replace_all(sql, shape.text, marks, mark) %}
  {%- endfor %}
  {%- set quote = fairness_checks.literal(sql, "'") -%}
  case
    when ({{ uses }} >= 5 or length({{ text }}) <= 3)
      and not {{ fairness_checks.matches(sql, text, '.*@.*|([^0-9]*[0-9]){7}.*') }}
      then {{ quote }} || substr({{ text }}, 1, 40) || {{ quote }}
    else 'a value shaped like ' || {{ shape.text }}
  end
{%- endmacro %}

{# A shop has a street address too, so this alone says nothing. #}
{% macro is_street(sql, key) %}
  {% do return(fairness_checks.matches(sql, key, [
    '.*[0-9][a-z]?,? ([^ ]+ ){1,3}'
      ~ '(street|st|road|rd|avenue|ave|lane|ln|drive|dr|boulevard|blvd|way|court|ct|place|terrace|close)([ ,.].*)?',
    '.*[0-9],? (rue|avenue|boulevard) .*',
    '.*(strasse|str[.]?) [0-9].*',
  ] | join('|'))) %}
{% endmacro %}
