{# Everything that differs between warehouses. #}

{% macro dialect() %}
  {% do return(adapter.dispatch('dialect', 'fairness_checks')()) %}
{% endmacro %}

{% macro default__dialect() %}
  {% do fairness_checks.refuse("the " ~ adapter.type() ~ " adapter is not supported.", true) %}
{% endmacro %}

{% macro postgres__dialect() %}
  {% do return({
    'text': 'text',
    'double': 'double precision',
    'exact': 'numeric',
    'decimal': 'decimal(18, 9)',
    'single_types': ['real'],
    'backslash_escapes': false,
    'once': 'materialized',
    'matches': '({text} ~ {pattern})',
    'replace_all': "regexp_replace({text}, {pattern}, {replacement}, 'g')",
    'group_mark': '\\',
    'is_nan': "{number} = 'NaN'",
    'normalize': 'normalize({text}, NFKC)',
    'normal_form': 'NFKC',
    'trim': 'btrim({text}, {marks})',
    'lower': 'lower({text} collate "und-x-icu") collate "default"',
    'steps': 'select {rows}.*, step from {rows} cross join lateral generate_series(0, {last}) as steps (step)',
  }) %}
{% endmacro %}

{% macro duckdb__dialect() %}
  {% do return({
    'text': 'varchar',
    'double': 'double',
    'exact': 'hugeint',
    'decimal': 'decimal(18, 9)',
    'single_types': ['float'],
    'backslash_escapes': false,
    'once': 'materialized',
    'matches': 'regexp_matches({text}, {pattern})',
    'replace_all': "regexp_replace({text}, {pattern}, {replacement}, 'g')",
    'group_mark': '\\',
    'is_nan': 'isnan({number})',
    'normalize': 'nfc_normalize({text})',
    'normal_form': 'NFC',
    'trim': 'trim({text}, {marks})',
    'lower': 'lower({text})',
    'steps': 'select *, unnest(generate_series(0, {last})) as step from {rows}',
  }) %}
{% endmacro %}

{% macro snowflake__dialect() %}
  {% do return({
    'text': 'varchar',
    'double': 'double',
    'exact': 'number(38, 0)',
    'decimal': 'decimal(18, 9)',
    'single_types': [],
    'backslash_escapes': true,
    'once': '',
    'matches': 'regexp_like({text}, {pattern})',
    'replace_all': 'regexp_replace({text}, {pattern}, {replacement})',
    'group_mark': '\\',
    'is_nan': "cast({number} as double) = 'NaN'",
    'normalize': '{text}',
    'normal_form': none,
    'trim': 'trim({text}, {marks})',
    'lower': 'lower({text})',
    'steps': 'select {rows}.*, steps.index as step
              from {rows}, lateral flatten(input => array_generate_range(0, {last} + 1)) as steps',
  }) %}
{% endmacro %}

{% macro bigquery__dialect() %}
  {% do return({
    'text': 'string',
    'double': 'float64',
    'exact': 'bignumeric',
    'decimal': 'numeric',
    'single_types': [],
    'backslash_escapes': true,
    'once': '',
    'matches': 'regexp_contains({text}, {pattern})',
    'replace_all': 'regexp_replace({text}, {pattern}, {replacement})',
    'group_mark': '\\',
    'is_nan': 'is_nan({number})',
    'normalize': 'normalize({text}, NFKC)',
    'normal_form': 'NFKC',
    'trim': 'trim({text}, {marks})',
    'lower': 'lower({text})',
    'steps': 'select {rows}.*, step from {rows} cross join unnest(generate_array(0, {last})) as step',
    'scratch_options': 'options (expiration_timestamp = timestamp_add(current_timestamp(), interval 1 hour))',
  }) %}
{% endmacro %}

{# dbt-databricks inherits from dbt-spark. #}
{% macro spark__dialect() %}
  {% do return({
    'text': 'string',
    'double': 'double',
    'exact': 'decimal(38, 0)',
    'decimal': 'decimal(18, 9)',
    'single_types': ['float'],
    'backslash_escapes': true,
    'once': '',
    'matches': '({text} rlike {pattern})',
    'replace_all': 'regexp_replace({text}, {pattern}, {replacement})',
    'group_mark': '$',
    'is_nan': 'isnan({number})',
    'normalize': '{text}',
    'normal_form': none,
    'trim': 'btrim({text}, {marks})',
    'lower': 'lower({text})',
    'steps': 'select *, explode(sequence(0, {last})) as step from {rows}',
    'scratch_options': '',
  }) %}
{% endmacro %}


{% macro prepare_session() %}
  {% do adapter.dispatch('prepare_session', 'fairness_checks')() %}
{% endmacro %}

{% macro default__prepare_session() %}{% endmacro %}

{# A large scan makes PostgreSQL compile every expression in the query, which takes longer than the scan.
   The setting ends with the test's transaction. #}
{% macro postgres__prepare_session() %}
  {% call statement('fairness_checks_session', auto_begin=true) %}set local jit = off{% endcall %}
{% endmacro %}


{% macro literal(sql, text) %}
  {% if sql.backslash_escapes %}
    {% set text = text.replace('\\', '\\\\').replace("'", "\\'").replace('\n', '\\n').replace('\r', '\\r') %}
  {% else %}
    {% set text = text.replace("'", "''") %}
  {% endif %}
  {% do return("'" ~ text ~ "'") %}
{% endmacro %}

{% macro literals(sql, texts) %}
  {% do return(fairness_checks.literal(sql, texts | join('\0')).replace('\0', "', '")) %}
{% endmacro %}

{# Patterns are anchored at both ends, because Snowflake always anchors them. #}
{% macro matches(sql, text, pattern) %}
  {% do return(sql.matches.format(text=text, pattern=fairness_checks.literal(sql, '^(' ~ pattern ~ ')$'))) %}
{% endmacro %}

{% macro replace_all(sql, text, pattern, replacement) %}
  {% do return(sql.replace_all.format(
    text=text,
    pattern=fairness_checks.literal(sql, pattern),
    replacement=fairness_checks.literal(sql, replacement.replace('\\', sql.group_mark)),
  )) %}
{% endmacro %}
