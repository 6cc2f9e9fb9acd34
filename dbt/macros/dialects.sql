{# Everything that differs between warehouses.

   One habit of the whole package is for PostgreSQL: every large inner join is written as a full join, with a filter
   after it where rows may be unmatched. Stale statistics then cannot make the planner choose a nested loop. #}

{% macro dialect() %}
  {% do return(adapter.dispatch('dialect', 'fairness_checks')()) %}
{% endmacro %}

{% macro default__dialect() %}
  {% do fairness_checks.refuse("the " ~ adapter.type() ~ " adapter is not supported.", true) %}
{% endmacro %}

{# What most warehouses have. Each one adds the other keys that are named here, and replaces what differs.

   text, double, exact, decimal  types. `exact` holds a product of counts.
   single_types      the types of a 32-bit float.
   once              the keyword that makes a CTE run only once.
   matches, is_nan   tests, as templates. The other keys with braces are templates too.
   group_mark        what comes before a group's number in a replacement.
   normal_form       the Unicode form that `normalize` gives.
   steps             each of `rows`, once for each `step` from 0 to `last`.
   by_hash           ends a GROUP BY that should hash and not sort, if its keys are of the `hashable_types`.
   scratch_options   only where each big step must be a table: the options of such a table. #}
{% macro usual_dialect() %}
  {% do return({
    'double': 'double',
    'decimal': 'decimal(18, 9)',
    'single_types': [],
    'backslash_escapes': true,
    'once': '',
    'replace_all': 'regexp_replace({text}, {pattern}, {replacement})',
    'group_mark': '\\',
    'normalize': '{text}',
    'normal_form': none,
    'trim': 'trim({text}, {marks})',
    'lower': 'lower({text})',
    'by_hash': '',
    'hashable_types': [],
  }) %}
{% endmacro %}

{# PostgreSQL overestimates the cells of a wide GROUP BY, and then sorts every row, which takes five times as long.
   It cannot sort an xid, so one constant key of that type leaves it only the hash. #}
{% macro postgres__dialect() %}
  {% do return(dict(
    fairness_checks.usual_dialect(),
    text='text',
    double='double precision',
    exact='numeric',
    single_types=['real'],
    backslash_escapes=false,
    once='materialized',
    matches='({text} ~ {pattern})',
    replace_all="regexp_replace({text}, {pattern}, {replacement}, 'g')",
    is_nan="{number} = 'NaN'",
    normalize='normalize({text}, NFKC)',
    normal_form='NFKC',
    trim='btrim({text}, {marks})',
    lower='lower({text} collate "und-x-icu") collate "default"',
    steps='select {rows}.*, step from {rows} cross join lateral generate_series(0, {last}) as steps (step)',
    by_hash=", cast('0' as xid)",
    hashable_types=[
      'text', 'character varying', 'character', 'boolean', 'smallint', 'integer', 'bigint', 'numeric', 'real',
      'double precision', 'date', 'timestamp without time zone', 'timestamp with time zone', 'uuid',
    ],
  )) %}
{% endmacro %}

{% macro duckdb__dialect() %}
  {% do return(dict(
    fairness_checks.usual_dialect(),
    text='varchar',
    exact='hugeint',
    single_types=['float'],
    backslash_escapes=false,
    once='materialized',
    matches='regexp_matches({text}, {pattern})',
    replace_all="regexp_replace({text}, {pattern}, {replacement}, 'g')",
    is_nan='isnan({number})',
    normalize='nfc_normalize({text})',
    normal_form='NFC',
    steps='select *, unnest(generate_series(0, {last})) as step from {rows}',
  )) %}
{% endmacro %}

{% macro snowflake__dialect() %}
  {% do return(dict(
    fairness_checks.usual_dialect(),
    text='varchar',
    exact='number(38, 0)',
    matches='regexp_like({text}, {pattern})',
    is_nan="cast({number} as double) = 'NaN'",
    steps='select {rows}.*, steps.index as step
           from {rows}, lateral flatten(input => array_generate_range(0, {last} + 1)) as steps',
  )) %}
{% endmacro %}

{% macro bigquery__dialect() %}
  {% do return(dict(
    fairness_checks.usual_dialect(),
    text='string',
    double='float64',
    exact='bignumeric',
    decimal='numeric',
    matches='regexp_contains({text}, {pattern})',
    is_nan='is_nan({number})',
    normalize='normalize({text}, NFKC)',
    normal_form='NFKC',
    steps='select {rows}.*, step from {rows} cross join unnest(generate_array(0, {last})) as step',
    scratch_options='options (expiration_timestamp = timestamp_add(current_timestamp(), interval 1 hour))',
  )) %}
{% endmacro %}

{# dbt-databricks inherits from dbt-spark. #}
{% macro spark__dialect() %}
  {% do return(dict(
    fairness_checks.usual_dialect(),
    text='string',
    exact='decimal(38, 0)',
    single_types=['float'],
    matches='({text} rlike {pattern})',
    group_mark='$',
    is_nan='isnan({number})',
    trim='btrim({text}, {marks})',
    steps='select *, explode(sequence(0, {last})) as step from {rows}',
    scratch_options='',
  )) %}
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

{# The entry of `values` at the row's `step`, which the dialect's `steps` counts from 0. #}
{% macro at_step(values) -%}
  case step {% for value in values %}when {{ loop.index0 }} then {{ value }} {% endfor %}end
{%- endmacro %}
